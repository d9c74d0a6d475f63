"""``pipewhy lineage export``: hand a part of the ledger on, and record that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.values import lineage_without_values
from pipewhy_arrow.bundles.withholding import sensitive
from pipewhy_arrow.formats.openlineage.facets import INTERPRETED
from pipewhy_arrow.formats.profiles import profile_named
from pipewhy_arrow.formats.profiles.arrow import payload_batch
from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.ledger.exchange.emission import Request, disclosed_before, emit
from pipewhy_arrow.ledger.exchange.extract import Extract, extract
from pipewhy_arrow.ledger.statements import CORRECTED
from pipewhy_arrow.schema.arguments import named_code, require_type
from pipewhy_arrow.schema.ledger_codes import Classification
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Limitation, Metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.text import counted
from pipewhy_arrow.schema.times import as_microseconds

_KIND: Final = "lineage_payload"
_NO_VALUES: Final = Limitation(
    LimitationCode.NO_VALUES, "Partition values, SQL literals and the values of parameters are left out."
)


@dataclass(frozen=True, eq=False)
class Exported(Answer):
    """``data`` is the payload in its profile. ``batch`` has the same rows, whichever the profile."""

    data: bytes = b""


def lineage_export(
    root: Path, names: Sequence[str], profile: str, as_of: str | datetime | None, redaction: str, values: bool
) -> Exported:
    """A payload that cannot be written in its profile takes no sequence number."""
    chosen, level = profile_named(profile), named_code("redaction", redaction, Classification)
    require_type("values", values, bool)
    moment = None if as_of is None else as_microseconds("as_of", as_of)
    with edit_ledger(root) as opened:
        scope = sorted(set(map(opened.directory().one, names))) if names else []
        prefixes = [source.prefix for source in opened.config.sources if source.prefix]
        guarded = sensitive(opened.ledger, level)
        request = Request(scope, moment, level.value)
        with_facets = ~guarded if profile == "openlineage" else None
        sent = disclosed_before(opened.ledger, profile, request) if scope and profile == "arrow" else []
        whole = extract(opened.ledger, scope, moment, level, prefixes, with_facets, sent)
        facets = [
            each
            for each in whole.facets
            if each.name not in INTERPRETED and not each.name.startswith("pipewhy_")
        ]
        rows = lineage_without_values(whole, guarded | (not values))
        # Any part of a facet that is not understood may be a cell's value, even a key.
        rows = replace(rows, facets=facets if values else [])
        changed = not (rows.nodes.equals(whole.nodes) and rows.assertions.equals(whole.assertions))
        heading = emit(opened.ledger, rows, chosen.crosswalk, request, opened.namespace, opened.now_ns)
        limitations = (*[_NO_VALUES] * changed, *_limitations(rows, heading, len(facets)))
        metadata = Metadata(_KIND, SCHEMA_VERSION, heading, limitations)
        data = chosen.write(rows, metadata)
    return Exported(payload_batch(rows, metadata), data=data)


def _limitations(rows: Extract, heading: dict[str, Any], facets: int) -> Iterator[Limitation]:
    if not rows.nodes.num_rows:
        yield Limitation(LimitationCode.NO_LINEAGE, "The ledger had nothing in this scope at that time.")
    if count := heading["withheld_count"]:
        level = heading["redaction_level"].lower()
        yield Limitation(
            LimitationCode.WITHHELD, f"Text is withheld from {counted(count, 'row')}, at the level {level}."
        )
    if beyond := rows.nodes["in_scope"].false_count:
        yield Limitation(
            LimitationCode.SCOPED, f"The lineage goes on beyond the scope, at {counted(beyond, 'node')}."
        )
    if rows.facets:
        message = f"{counted(facets, 'facet')} of other tools went as written, less any secrets."
        yield Limitation(LimitationCode.FACETS_RELAYED, message)
    elif facets:
        message = (
            f"This payload leaves out {counted(facets, 'facet')} of other tools, as a facet may hold values. "
            "An export with --values passes them on."
        )
        yield Limitation(LimitationCode.FACETS_LEFT_OUT, message)
    corrected = pc.is_in(rows.assertions["state"], pa.array([state.name for state in CORRECTED])).true_count
    if corrected and heading["profile"] != "arrow":
        message = (
            f"This profile leaves out {counted(corrected, 'retracted or superseded assertion')}, so a reader "
            "that merges payloads may still hold such an edge. The arrow profile carries corrections."
        )
        yield Limitation(LimitationCode.CORRECTIONS_LEFT_OUT, message)
    lost = counted(len(heading["lost"]), "element")
    yield Limitation(
        LimitationCode.LOSSY, f"The profile leaves out all or part of {lost}; its crosswalk lists them."
    )
