"""Take lineage from files, whatever their formats and their order."""

import importlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.formats.paths import files_at
from pipewhy_arrow.formats.sniff import Format, sniff
from pipewhy_arrow.history.ledger import OpenLedger, edit_ledger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.ledger.identity.conventions import ambiguities, join_datasets
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.lineage_commands import LINEAGE_IMPORT

_FORMATS: Final = (
    "Give OpenLineage events, dbt's manifest.json, catalog.json or run_results.json, PROV-JSON, PROV-N, "
    "Turtle, SQL, or a file from `pipewhy lineage export`."
)


def import_files(root: Path, paths: Sequence[str | os.PathLike[str]]) -> Answer:
    """One transaction. Nothing is taken if a path is missing, or if a named file is no lineage."""
    if not paths:
        raise InvalidInputError("There is nothing to import.", _FORMATS)
    formats, skipped = _sorted_out([Path(path).expanduser() for path in paths])
    rows: list[dict[str, Any]] = []
    with edit_ledger(root) as opened:
        for format in Format:
            if files := [file for file, found in formats.items() if found is format]:
                rows += [asdict(line) | {"format": format.value} for line in _take(opened, format, files)]
        join_datasets(opened.ledger, opened.now_ns)
        notes = ambiguities(opened.ledger)
    rows += [
        {"file": file, "outcome": "SKIPPED", "records": 0, "added": 0, "reason": reason}
        for file, reason in skipped.items()
    ]
    rejected = sum(row["outcome"] == "REJECTED" for row in rows)
    context = {"files": len(formats), "added": sum(row["added"] for row in rows), "rejected": rejected}
    batch = LINEAGE_IMPORT.from_rows([row | {"file": _shown(row["file"])} for row in rows], context, notes)
    return Answer(batch, Outcome.FOUND if rejected else Outcome.CLEAR)


def _sorted_out(paths: Sequence[Path]) -> tuple[Mapping[Path, Format], Mapping[Path, str]]:
    """The format of each distinct lineage file, and why each other file is skipped."""
    named: dict[Path, bool] = {}
    for path in paths:
        files = files_at(path, Path.cwd())
        if not files and not path.is_dir():
            raise NotFoundError(f"There is no file at {path}.", "Check the path.")
        for file in map(Path.resolve, files):
            named[file] = named.get(file, False) or path.is_file()
    formats, skipped = {}, {}
    for file, is_named in sorted(named.items()):
        if found := sniff(file):
            formats[file] = found
        elif is_named:
            raise FormatError(f"{_shown(file)} is in no lineage format that PipeWhy reads.", _FORMATS)
        else:
            skipped[file] = "It is no lineage."
    return formats, skipped


def _take(opened: OpenLedger[Draft], format: Format, files: Sequence[Path]) -> list[Imported]:
    # A format's libraries load only when it is met.
    lines: list[Imported] = importlib.import_module(f"pipewhy_arrow.importers.{format}").take(opened, files)
    return lines


def _shown(file: Path) -> str:
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return str(shown).encode(errors="backslashreplace").decode()
