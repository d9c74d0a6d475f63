"""``pipewhy sql``: query the store through its views."""

from typing import Any, Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.sources import duckdb_engine
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.views import create_views, raise_store_errors, stored_tables, view_names

# The usual Arrow types, which every reader knows, in place of the lossless ones that fingerprints need.
_CONFIG: Final = duckdb_engine.CONFIG | {"arrow_lossless_conversion": False, "arrow_large_buffer_size": False}
_NO_RESULT: Final = Limitation(
    "NO_RESULT", "`pipewhy why` has not run, so the views of its result are empty."
)


def sql(root: Any, query: str) -> Answer:
    """Run a query in a database of its own, in memory. The store cannot be changed through it.

    DuckDB drops metadata, so the answer gets the context and limitations of the latest ``why``.
    """
    require_type("query", query, str)
    if not query.strip():
        raise InvalidInputError("The query is empty.", _views_hint())
    with Store(root).read() as reader:
        tables = dict(stored_tables(reader))
        result, entries = reader.latest_result(), reader.entries()
        found = read_metadata(reader.files.read(result.digests[FINDINGS.kind]).schema) if result else None

    context: dict[str, Any] = {}
    limitations = [_NO_RESULT]
    if result and found:
        context, limitations = {"result_id": result.result_id, **found.context}, list(found.limitations)
        if result.after_snapshot != entries[-1].number:
            message = f"The latest `why` is of scan {result.after_snapshot}, which is not the last scan."
            limitations.insert(0, Limitation("OLDER_RESULT", message))
    return Answer(with_metadata(_run(query, tables), "sql", context, limitations))


def _run(query: str, tables: dict[str, object]) -> pa.RecordBatch:
    with duckdb.connect(config=_CONFIG) as connection:
        create_views(duckdb_engine.prepare(connection), tables)
        try:
            relation = connection.sql(query)
            table = pa.table({}) if relation is None else relation.to_arrow_table()
        except (duckdb.Error, UnicodeError, TypeError) as error:
            raise_store_errors(tables.values())
            raise InvalidInputError(f"The query failed: {_cause(error)}", _views_hint()) from error
    return pa.RecordBatch.from_arrays(
        [column.combine_chunks() for column in table.columns], schema=table.schema
    )


def _cause(error: Exception) -> str:
    """DuckDB's message and its suggestions, without its copy of the query."""
    return " ".join(str(error).partition("\nLINE ")[0].split())


def _views_hint() -> str:
    return f"The views are {', '.join(view_names())}."
