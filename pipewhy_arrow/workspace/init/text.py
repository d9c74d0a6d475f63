"""The text of a first ``pipewhy.toml``."""

import json
import re
from collections.abc import Sequence
from typing import Final

from pipewhy_arrow.report.escape import for_terminal
from pipewhy_arrow.workspace.init.search import Found, Item
from pipewhy_arrow.workspace.init.suggest import Suggestion

_HEAD: Final = """\
# PipeWhy's settings. Run `pipewhy scan` after each pipeline run, and `pipewhy why` to see what changed.
# Paths are relative to this file.

[workspace]
# A scan copies the rows of tables of up to 1,000,000 rows into .pipewhy/, which git ignores.
# To stop that, set retain = "fingerprint": no rows are then kept.
retain = "auto"
# Floats that differ by less than this fraction raise no alarm, since sums vary with their order.
float_tolerance = 1e-9
# Columns that differ on every run, such as load times:
# ignore_columns = ["_loaded_at"]
"""

_SOURCES: Final = """\
# What to scan: a DuckDB file, or a file, folder or glob of Parquet, Arrow or CSV.
# In a folder, each file and each subfolder is one dataset. ${VARS} come from the environment."""

_EXAMPLE_SOURCE: Final = """\
# [[sources]]
# uri = "warehouse.duckdb"
"""

_TAIL: Final = """\
[incidents]
# Changes to one table or column within this time of the first are one episode.
# Without this line, `pipewhy why` records no incidents.
recurrence_window = "24h"
clock_domain = "utc"

# A dependency that no SQL shows:
# [[edges]]
# source = "orders"
# target = "orders_export"
"""

_EXAMPLE_DATASET: Final = """\
# Settings for one dataset or, as in [datasets."raw_*"], for many:
# [datasets.orders]
# key = ["id"]
# partition_by = "month(order_date)"
# expect = "append"  # new rows raise no alarm; with "any", no change does
"""

_SUGGESTED: Final = """\
# Suggestions for the source tables, from their first rows. Check them, and uncomment those that fit.
# With expect = "append", new rows raise no alarm, while modified or removed ones still do.
"""


def config_text(found: Found, suggestions: Sequence[Suggestion] = ()) -> str:
    """Return a commented config that loads. Every example in it loads too, once uncommented."""
    sources = "\n".join(map(_source, found.sources)) or _EXAMPLE_SOURCE
    problems = "".join(_comment(f"Note: {problem.message}") for problem in found.problems)
    lineage = (
        "# Which table is made from which. DuckDB views need no entry here.\n[lineage]\n"
        + _paths(found, "dbt", "target/manifest.json")
        + _paths(found, "sql", "models/**/*.sql")
    )
    datasets = [_SUGGESTED, *map(_dataset, suggestions)] if suggestions else [_EXAMPLE_DATASET]
    return "\n".join([_HEAD, f"{_SOURCES}\n{problems}{sources}", lineage, _TAIL, *datasets])


def _dataset(suggestion: Suggestion) -> str:
    name, key, partition_by = suggestion.name, suggestion.key, suggestion.partition_by
    lines = [
        f"[datasets.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _quoted(name)}]",
        *([f"key = [{', '.join(map(_quoted, key))}]"] if key else []),
        *([f"partition_by = {_quoted(partition_by)}"] if partition_by else []),
        'expect = "append"',
    ]
    return "".join(map(_comment, lines))


def _source(item: Item) -> str:
    prefix = (
        f"prefix = {_quoted(item.prefix)}  # tells its tables from another source's\n" if item.prefix else ""
    )
    why = _comment("The [ ] make this a glob: the folder's files are one dataset.") if item.parts else ""
    return f"[[sources]]\n{why}uri = {_quoted(item.uri)}\n{prefix}"


def _paths(found: Found, kind: str, example: str) -> str:
    paths = [_quoted(item.uri) for item in found.items if item.kind == kind]
    if len(paths) > 2:
        return f"{kind} = [\n" + "".join(f"    {path},\n" for path in paths) + "]\n"
    return f"{kind} = [{', '.join(paths)}]\n" if paths else f'# {kind} = ["{example}"]\n'


def _comment(text: str) -> str:
    return f"# {for_terminal(text)}\n"


def _quoted(text: str) -> str:
    """JSON's string syntax is also TOML's."""
    return json.dumps(text, ensure_ascii=False)
