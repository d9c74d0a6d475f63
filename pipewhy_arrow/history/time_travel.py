"""The tables of one scan, under their own names, for ``sql --at``."""

from collections.abc import Callable
from dataclasses import dataclass, field

import duckdb

from pipewhy_arrow.history.row_views import make_place, rounded_columns, select_for_user
from pipewhy_arrow.history.rows import ignored_names, retained_sides
from pipewhy_arrow.history.scans import Selector, select
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.names import endings
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing, quote_path
from pipewhy_arrow.store.reader import was_dropped
from pipewhy_arrow.store.store import Store


@dataclass
class TablesAt:
    """``lacking`` says, by a name in lower case, why there is no such table."""

    snapshot: int
    names: list[str] = field(default_factory=list)
    lacking: dict[str, str] = field(default_factory=dict)
    limitations: list[Limitation] = field(default_factory=list)


def create_tables_at(
    connection: duckdb.DuckDBPyConnection, store: Store, at: Selector, wanted: Callable[[str], bool]
) -> TablesAt:
    """Name each ``wanted`` table by every ending of its name that selects it alone."""
    with store.read() as reader:
        history = History(reader)
        number = select(history.entries, at).number if history.last else 0
        snapshot, nodes = history.snapshot(number), Nodes(history.ledger)
        read = snapshot.in_state(ReadState.COMPLETE, ReadState.ERROR).tolist()
        ids = [id_ for id_ in read if wanted(endings(nodes.name(id_))[-1].casefold())]
        dropped = {id_ for id_ in ids if was_dropped(reader, snapshot, id_)}
    directory, found = Directory(nodes, snapshot), TablesAt(number)
    found.names = [directory.short_name(id_) for id_ in read]
    for id_ in ids:
        name, short = nodes.name(id_), directory.short_name(id_)
        last, sides, lack = endings(name)[-1].casefold(), None, "did not retain the rows of"
        try:
            if snapshot.record(id_).state != ReadState.COMPLETE:
                lack = "could not read"
            elif not (sides := retained_sides(store, (snapshot, id_))) and id_ in dropped:
                lack = "has lost to `pipewhy gc` the rows of"
        except DamageError:
            lack = "has a damaged file, which `pipewhy verify` names, for"
        if not sides or not sides[0].schema.names:
            found.lacking[last] = f"Scan {number} {lack} {short}."
            continue
        if "." in short:
            found.lacking.setdefault(last, f"Several tables have that name. One is {short}.")
        (side,) = sides
        query = select_for_user(connection, f"pipewhy_rows_{id_}", side)
        for ending in endings(name):
            if directory.matches(ending) == [id_]:
                # A name with more dots than SQL has, such as a file's, is written in one pair of quotes.
                parts = ending.split(".") if ending.count(".") < 3 and "/" not in ending else [ending]
                make_place(connection, parts[:-1])
                connection.execute(f"CREATE OR REPLACE VIEW {quote_path(parts)} AS {query}")
        if ignored := ignored_names(history.ledger, snapshot, id_):
            message = f"{short} lacks the columns that the scan ignored: {listing(ignored)}."
            found.limitations.append(Limitation(LimitationCode.COLUMNS_IGNORED, message))
        if rounded := rounded_columns(side):
            message = (
                f"{short} has numbers too long for DuckDB, which are read as floats: {listing(rounded)}."
            )
            found.limitations.append(Limitation(LimitationCode.NUMBERS_ROUNDED, message))
    return found
