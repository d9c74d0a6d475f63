"""Expand a path to lineage files that a user wrote: a file, a folder or a glob."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path


def files_at(pattern: Path, start: Path, suffix: str = "") -> list[Path]:
    """A file, or the files below a folder or a glob's matches, sorted.

    Below a folder, hidden files are left out, and so are those without ``suffix``, in any case.
    """
    if (start / pattern).exists():
        matches = [start / pattern]
    else:
        matches = [start / match for match in glob.glob(str(pattern), root_dir=start, recursive=True)]  # noqa: PTH207
    return sorted({file for match in matches for file in _below(match, suffix) if file.is_file()})


def _below(path: Path, suffix: str) -> Iterator[Path]:
    yield path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if name[0] != "." and name.lower().endswith(suffix))
