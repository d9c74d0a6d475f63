"""What to say when DuckDB refuses a query."""

import re
from difflib import get_close_matches
from typing import Final

import duckdb

from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.workspace.query.views import query_names

LIST_THE_VIEWS: Final = 'The query "SHOW TABLES" lists the views.'
_MISSING: Final = re.compile(r"Catalog Error: (Table|Table Function) with name (.*?) does not exist!")


def refusal(error: Exception, views: list[str]) -> InvalidInputError:
    """DuckDB's message, without its copy of the query, and a next step where its own would mislead."""
    cause = " ".join(str(error).partition("\nLINE ")[0].split())
    if missing := _MISSING.match(cause):
        is_view, name = missing[1] == "Table", missing[2]
        ready = query_names(views)
        if nearest := get_close_matches(name.lower(), [*views, *ready], n=1, cutoff=0.75):
            hint = f"Did you mean {nearest[0]}{'(...)' * (nearest[0] in ready)}?"
        elif is_view:
            hint = f"Only PipeWhy's results are here, and not your own tables. {LIST_THE_VIEWS}"
        else:
            hint = f"The ready queries are {', '.join(ready)}."
        return InvalidInputError(f"There is no {'view' if is_view else 'table function'} {name!r}.", hint)
    about_a_column = isinstance(error, duckdb.BinderException) and "column" in cause
    hint = 'The query "DESCRIBE name" lists the columns of a view.' if about_a_column else ""
    return InvalidInputError(f"The query failed: {cause}", hint)
