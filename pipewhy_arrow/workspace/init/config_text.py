"""The text of a first ``pipewhy.toml``, with the settings that each source table's first rows suggest.

Models, views, locked sources and large CSV files get no suggestion. There are none at all before dbt has
written its manifest, or if there is too much SQL to parse quickly.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Final

from pipewhy_arrow.capture.key_inference import infer_key, sample_rows
from pipewhy_arrow.capture.stream import sampled
from pipewhy_arrow.capture.types import canonical_type, unique_names
from pipewhy_arrow.config.sections import LineageSection
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.dbt.artifacts import load_manifest
from pipewhy_arrow.formats.paths import files_at
from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.ledger.names import NameIndex, endings
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.errors import FormatError, PipeWhyError
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions
from pipewhy_arrow.sources.files.data_file import split_name
from pipewhy_arrow.sources.listing import open_source
from pipewhy_arrow.workspace.init.search import Found, Item

MOST_TABLES: Final = 50
MOST_SECONDS: Final = 5
MOST_FILES: Final = 2_000
MOST_CSV_BYTES: Final = 64 << 20
MOST_SQL_BYTES: Final = 1 << 20

# New rows do not arrive in the order of such dates, so old partitions would never close.
_UNORDERED: Final = re.compile(
    r"updat|modif|birth|expir|delet|(?<![a-z])(dob|due|last|end)(?![a-z])|^_", re.IGNORECASE
)
_ARRIVAL: Final = re.compile(r"creat|event|order|occur", re.IGNORECASE)

_HEAD: Final = """\
# PipeWhy's settings. Run `pipewhy scan` after each pipeline run, and `pipewhy why` to see what changed.
# Paths are relative to this file.

[workspace]
# A scan copies the rows of tables of up to 10,000,000 rows into .pipewhy/, which git ignores.
# To stop that, set retain = "fingerprint": no rows are then kept.
retain = "auto"
# Floats that differ by less than this fraction raise no alarm, since sums vary with their order.
float_tolerance = 1e-9
# Columns that differ on every run, such as load times:
# ignore_columns = ["_loaded_at"]
"""

_SOURCES: Final = """\
# What to scan: a database, or a file, folder or glob of Parquet, Arrow or CSV.
# In a folder, each file and each subfolder is one dataset. ${VARS} come from the environment."""

_SCOPE: Final = (
    "Each scan reads the schemas that the dbt project builds in, and its sources. `include` overrides that."
)
_ABOUT: Final[dict[str, tuple[str, ...]]] = {
    "postgres": (_SCOPE, "The user and the password come from dbt's profile each time."),
    "adbc": (_SCOPE, "To complete: install this ADBC driver, and put its connection URI in the variable."),
}
_FROM_EVENTS: Final = ("Events name this server. The login comes from PGUSER and PGPASSWORD, or ~/.pgpass.",)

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
# expect = "same"  # every change raises an alarm; with "any", none does
"""

_SUGGESTED: Final = """\
# Suggestions for the source tables, from their first rows. Check them, and uncomment those that fit.
"""


@dataclass(frozen=True)
class Suggestion:
    """``name`` is the shortest that selects the table."""

    name: str
    key: tuple[str, ...]
    partition_by: str | None


def suggest(root: Path, found: Found) -> list[Suggestion]:
    """One for each table that no model builds, within the limits above. Some have nothing to suggest."""
    try:
        models = list(_models(root, found))
    except (PipeWhyError, OSError):
        return []
    deadline = time.monotonic() + MOST_SECONDS
    suggestions = []
    with ExitStack() as stack:
        listed: dict[str, SourceDataset] = {}
        # No server is contacted before the user has seen the config.
        for source in (each for each in found.sources if each.kind not in _ABOUT and "://" not in each.uri):
            options = SourceOptions(catalog=source.settings.get("catalog"))
            with suppress(PipeWhyError, OSError):
                datasets = stack.enter_context(open_source(expand(source.uri), root, options))
                listed |= {".".join(filter(None, [source.prefix, each.name])): each for each in datasets}
        index = NameIndex(list(listed))
        for name in islice(_source_tables(listed, models), MOST_TABLES):
            if time.monotonic() > deadline:
                break
            short = next((end for end in reversed(endings(name)) if _selects(index, end, name)), name)
            with suppress(PipeWhyError, OSError):
                if _is_quick_to_open(listed[name]):
                    suggestions.append(_suggestion(short, listed[name]))
    return [each for each in suggestions if each.key or each.partition_by]


def _selects(index: NameIndex, text: str, name: str) -> bool:
    return [index.names[position] for position in index.matches(text)] == [name]


def _models(root: Path, found: Found) -> Iterator[Reference]:
    """What is built from something else. Raises where that cannot be told, or not quickly."""
    paths: set[Path] = set()
    for item in found.items:
        if item.kind == "dbt":
            nodes = load_manifest(root / item.uri, item.uri).nodes.values()
            yield from (Reference(node.dotted) for node in nodes if node.resource_type != "seed")
        elif item.kind == "sql":
            paths |= set(files_at(Path(item.uri), root, ".sql"))
    if sum(path.stat().st_size for path in paths) > MOST_SQL_BYTES:
        raise FormatError("There is too much SQL to read before the first scan.")
    if paths:
        payload = read_sql_files(paths, "init", LineageSection().dialect, Parser({}), root)
        yield from (dependency.target for dependency in payload.dependencies)


def _source_tables(listed: Mapping[str, SourceDataset], models: Sequence[Reference]) -> Iterator[str]:
    locations = {model.location for model in models if model.location}
    names = {model.name.casefold() for model in models if not model.location}
    # A model's name means a file only if no database has a table of that name.
    tables = {end for each in listed.values() if not each.location for end in endings(each.name.casefold())}
    file_names = names - tables
    for name, dataset in listed.items():
        named = not (file_names if dataset.location else names).isdisjoint(endings(dataset.name.casefold()))
        if not (named or dataset.definition or dataset.location in locations) and name.isprintable():
            yield name


def _is_quick_to_open(dataset: SourceDataset) -> bool:
    """Opening reads every file's schema, and all of a CSV file to find its types."""
    if dataset.location is None:
        return True
    paths = [dataset.location, *islice(dataset.location.rglob("*"), MOST_FILES)]
    csv = [path for path in paths if (split := split_name(path.name)) and split[1] == "csv"]
    return len(paths) <= MOST_FILES and sum(path.stat().st_size for path in csv) <= MOST_CSV_BYTES


def _suggestion(name: str, dataset: SourceDataset) -> Suggestion:
    stream = dataset.open()
    columns = zip(unique_names(stream.schema.names), stream.schema.types, strict=True)
    types = {column: canonical_type(kind) for column, kind in columns if column.isprintable()}
    if dataset.keys:
        key = dataset.keys[0] if set(dataset.keys[0]) <= set(types) else ()
    else:
        with sampled(stream, sample_rows(stream)) as sample:
            key = infer_key(sample, types)
    return Suggestion(name, key, None if stream.partition_columns else _partition_by(types))


def _partition_by(types: Mapping[str, str]) -> str | None:
    dates = [
        column
        for column, kind in types.items()
        if kind.startswith(("date", "timestamp"))
        and column == column.strip() != ""
        and not _UNORDERED.search(column)
    ]
    best = next(filter(_ARRIVAL.search, dates), dates[0] if dates else None)
    return best and f"month({best})"


def config_text(found: Found, suggestions: Sequence[Suggestion] = ()) -> str:
    """Return a commented config that loads. Every example in it loads too, once uncommented."""
    sources = "\n".join(map(_source, found.sources)) or _EXAMPLE_SOURCE
    problems = "".join(_comment(f"Note: {problem.message}") for problem in found.problems)
    lineage = (
        "# Which table is made from which. DuckDB views need no entry here.\n[lineage]\n"
        + _paths(found, "dbt", "target/manifest.json")
        + _paths(found, "sql", "models/**/*.sql")
        + _paths(found, "openlineage")
    )
    datasets = [_SUGGESTED, *map(_dataset, suggestions)] if suggestions else [_EXAMPLE_DATASET]
    return "\n".join([_HEAD, f"{_SOURCES}\n{problems}{sources}", lineage, _TAIL, *datasets])


def _dataset(suggestion: Suggestion) -> str:
    name, key, partition_by = suggestion.name, suggestion.key, suggestion.partition_by
    lines = [
        f"[datasets.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _quoted(name)}]",
        *([f"key = [{', '.join(map(_quoted, key))}]"] if key else []),
        *([f"partition_by = {_quoted(partition_by)}"] if partition_by else []),
    ]
    return "".join(map(_comment, lines))


def _source(item: Item) -> str:
    prefix = (
        f"prefix = {_quoted(item.prefix)}  # tells its tables from another source's\n" if item.prefix else ""
    )
    why = _comment("The [ ] make this a glob: the folder's files are one dataset.") if item.parts else ""
    why += "".join(map(_comment, _FROM_EVENTS if item.include else _ABOUT.get(item.kind, ())))
    settings = "".join(f"{key} = {_quoted(value)}\n" for key, value in item.settings.items())
    settings += f"include = [{', '.join(map(_quoted, item.include))}]\n" if item.include else ""
    return f"[[sources]]\n{why}uri = {_quoted(item.uri)}\n{prefix}{settings}"


def _paths(found: Found, kind: str, example: str = "") -> str:
    paths = [_quoted(item.uri) for item in found.items if item.kind == kind]
    if len(paths) > 2:
        return f"{kind} = [\n" + "".join(f"    {path},\n" for path in paths) + "]\n"
    return f"{kind} = [{', '.join(paths)}]\n" if paths else example and f'# {kind} = ["{example}"]\n'


def _comment(text: str) -> str:
    return f"# {for_terminal(text)}\n"


def _quoted(text: str) -> str:
    """JSON's string syntax is also TOML's."""
    return json.dumps(text, ensure_ascii=False)
