"""Tell the lineage formats apart by what a file holds, whatever it is called."""

import codecs
import gzip
import os
import re
import zlib
from enum import StrEnum
from pathlib import Path
from typing import Final

import msgspec
import pyarrow as pa

from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limits import DBT_ARTIFACT


class Format(StrEnum):
    """In the order of import: those that spell names in full come first."""

    ARROW = "arrow"
    DBT = "dbt"
    OPENLINEAGE = "openlineage"
    PROV = "prov"
    SQL = "sql"


_HEAD: Final = 1 << 20
_GZIP: Final = b"\x1f\x8b"
_EVENT_KEYS: Final = frozenset({"eventTime", "eventType"})
_PROV_KEYS: Final = frozenset({"prefix", "entity", "activity", "agent", "bundle", "used", "hadMember"})
_PROV_RELATION: Final = re.compile(r"was[A-Z][a-z]+(By|From|To|With)|actedOnBehalfOf|\w+Of")
_EVENT: Final = re.compile(r'"(eventTime|eventType|runId)"\s*:|"job"\s*:\s*\{\s*"(namespace|name|facets)"')
_DBT: Final = re.compile(r'"dbt_schema_version"\s*:\s*"[^"]*/(manifest|catalog|run-results)\b')
_JSON: Final = re.compile(r'\s*(\[[^{]{0,1000})?\{\s*("|\}|$)')
_PROV_START: Final = re.compile(r'\s*\{\s*"(prefix|entity|activity|agent|bundle)"\s*:\s*\{')
_COMMENTS: Final = re.compile(r"(?:\s+|(?://|#|--)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_PROV_N: Final = re.compile(r"document\s+(?:[\w/]+[\s(/*]|endDocument)")
_TURTLE: Final = re.compile(r"@prefix\s|@base\s|(?i:prefix\s+[\w.-]*:\s*<|base\s+<)|<\w+:[^\s>]*>\s|_:\w+\s")
_SQL: Final = re.compile(
    r"[(\s]*(select|with|from|create|insert|merge|update|delete|copy|drop|alter|truncate|begin|set|use"
    r"|attach|install|load|pragma|declare|start)\b",
    re.IGNORECASE,
)
_SQL_READS: Final = re.compile(r"\b(select|from|using|copy|table)\b", re.IGNORECASE)


def sniff(path: Path) -> Format | None:
    """The format that a file is meant to be in, even if it is damaged; None if it is no lineage.

    The first megabyte decides, but for a longer JSON object that says nothing there. Raises
    ``FormatError`` if the file cannot be read.
    """
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD)
        if head.startswith(b"ARROW1"):
            return _arrow(path)
        if head.startswith(_GZIP):
            return _gzipped(path)
        text = _text(head)
        if not _JSON.match(text):
            return _not_json(text)
        found = _json(text)
        # With its keys sorted, a manifest names its version only after its child map.
        if found is None and len(head) == _HEAD and text.lstrip().startswith("{"):
            if path.stat().st_size <= DBT_ARTIFACT.most:
                return _json(_text(path.read_bytes()))
            return Format.DBT if '"child_map"' in text else None
    except OSError as error:
        raise FormatError(f"{path} cannot be read: {error.strerror}.", "Check its permissions.") from error
    return found


def _text(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _arrow(path: Path) -> Format | None:
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            kind = (pa.ipc.open_file(file).schema.metadata or {}).get(b"pipewhy.kind")
    except (pa.ArrowException, OSError):
        return None
    return Format.ARROW if kind == b"lineage_payload" else None


def _gzipped(path: Path) -> Format | None:
    head = bytearray()
    try:
        with gzip.open(path) as file:
            while len(head) < _HEAD and (part := file.read1(_HEAD)):
                head += part
    except (EOFError, zlib.error, gzip.BadGzipFile):
        pass  # What came before the damage still tells the format, and its reader reports the rest.
    return Format.OPENLINEAGE if _EVENT.search(_text(bytes(head))) else None


def _json(text: str) -> Format | None:
    try:
        members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        # An array, JSON Lines, or an object that is cut short.
        if _PROV_START.match(text):
            return Format.PROV
        return Format.DBT if _DBT.search(text) else Format.OPENLINEAGE if _EVENT.search(text) else None
    if _DBT.search(bytes(members.get("metadata", b"")).decode()) or {"nodes", "child_map"} <= members.keys():
        return Format.DBT
    if members.keys() & _EVENT_KEYS or (members.keys() & {"job", "run", "dataset"} and _EVENT.search(text)):
        return Format.OPENLINEAGE
    is_prov = [
        (key in _PROV_KEYS or _PROV_RELATION.fullmatch(key)) and bytes(value).startswith(b"{")
        for key, value in members.items()
    ]
    return Format.PROV if 2 * sum(map(bool, is_prov)) > len(is_prov) else None


def _not_json(text: str) -> Format | None:
    comments = _COMMENTS.match(text)
    start = comments.end() if comments else 0
    if _PROV_N.match(text, start) or _TURTLE.match(text, start):
        return Format.PROV
    if _SQL.match(text, start) and _SQL_READS.search(text, start) and not _is_python(text, start):
        return Format.SQL
    # One bad first line must not hide the events below it.
    lines = (line for line in text.split("\n", 100)[:100] if line.startswith("{"))
    return Format.OPENLINEAGE if any(map(_EVENT.search, lines)) else None


def _is_python(text: str, start: int) -> bool:
    return bool(re.compile(r"from [\w.]+ import\b").match(text, start))
