"""Files that say which other files count: Spark's streaming log, and the marks on PipeWhy's own output.

``folder`` asks here while it lists a source, and ``init`` while it looks for one.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Final
from urllib.parse import unquote

from pipewhy_arrow.schema import tables
from pipewhy_arrow.schema.declare import TableSpec

SPARK_LOG: Final = "_spark_metadata"
MANIFEST: Final = "manifest.json"

_BATCH: Final = re.compile(r"(\d+)(\.compact)?")
_OUR_MANIFEST: Final = re.compile(rb'\s*\{\s*"pipewhy_format"')
_PACKAGE_FILE: Final = re.compile(rb'"file":\s*"([\w.]+)"')
_RESULT_KEYS: Final = (b"pipewhy.kind", b"pipewhy.schema_version", b"pipewhy.limitations")
_CSV_HEADER: Final = re.compile(rb"[a-z_]+(?:,[a-z_]+){4,}\r\n")
"""As PipeWhy writes one. Fewer than five names could be those of a user's table by chance."""
_HEADER_BYTES: Final = 2048


def committed_paths(names: Iterable[str], read: Callable[[str], bytes]) -> set[tuple[str, ...]]:
    """The parts of each path that a streaming job committed, from the files of its log.

    A compact file repeats all batches before it. Raises ``ValueError`` if the log is not whole.
    """
    batches = sorted((int(m[1]), bool(m[2]), name) for name in names if (m := _BATCH.fullmatch(name)))
    first = max((number for number, is_compact, _ in batches if is_compact), default=0)
    current = {number: name for number, _, name in batches if number >= first}
    if list(current) != list(range(first, first + len(current))):
        raise ValueError("a batch is missing")
    paths: set[tuple[str, ...]] = set()
    for name in current.values():
        try:
            version, *lines = read(name).splitlines()
            for entry in map(json.loads, lines):
                path = tuple(unquote(entry["path"]).split("/"))
                (paths.discard if entry.get("action") == "delete" else paths.add)(path)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"batch {name} is damaged") from error
        if version != b"v1":
            raise ValueError(f"batch {name} is not of version 1")
    return paths


def package_files(head: bytes, read: Callable[[], bytes]) -> set[str]:
    """The files of the bundle or archive whose manifest starts with ``head``. Another manifest has none."""
    if not _OUR_MANIFEST.match(head):
        return set()
    return {MANIFEST, *(name.decode() for name in _PACKAGE_FILE.findall(read()))}


def is_own_result(path: Path) -> bool:
    """Whether it is a result: Parquet or Arrow with PipeWhy's metadata, or CSV with a result's header."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".csv":
                header = file.readline(_HEADER_BYTES)
                return bool(_CSV_HEADER.fullmatch(header)) and header in _result_headers()
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 10, 0))
            tail = file.read()
            # Both formats end in their footer, its length in four bytes, and their magic.
            magic = next((magic for magic in (b"PAR1", b"ARROW1") if tail.endswith(magic)), None)
            length = int.from_bytes(tail.removesuffix(magic)[-4:], "little") if magic else 0
            if not 0 < length <= size - 10:
                return False
            file.seek(size - 10 - length)
            footer = file.read()
    except OSError:
        return False
    return all(key in footer for key in _RESULT_KEYS)


@cache
def _result_headers() -> set[bytes]:
    from pkgutil import iter_modules

    modules = (import_module(f"{tables.__name__}.{each.name}") for each in iter_modules(tables.__path__))
    specs = (each for module in modules for each in vars(module).values() if isinstance(each, TableSpec))
    return {",".join(column.name for column in spec.columns).encode() + b"\r\n" for spec in specs}
