"""Read a file of PROV-JSON, PROV-N or Turtle. Nothing that it names is fetched."""

import codecs
import re
import warnings
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.formats.prov.records import Document, Record, Skipped
from pipewhy_arrow.schema.errors import FormatError, missing_extra
from pipewhy_arrow.schema.limits import PROV_FILE

_PROV_N: Final = re.compile(r"(?:\s|//[^\n]*+|/\*(?>.*?\*/))*+document(?![\w:.-])", re.DOTALL)
# The W3C's own primer leaves the '#' off this prefix, which the parser refuses as a redeclaration.
_SHORT_XSD: Final = re.compile(r"(\bprefix\s+xsd\s+<http://www\.w3\.org/2001/XMLSchema)>")
_POSITION: Final = re.compile(r"(line \d+), column \d+: (.*)", re.DOTALL)


def read_document(path: Path) -> Document:
    """The syntax is told by the content. A bad PROV-N statement is skipped, and the rest are read.

    Raises ``FormatError`` if the file cannot be read, and ``ConfigError`` without the extra.
    """
    if not (find_spec("prov") and find_spec("rdflib")):
        raise missing_extra("Reading PROV", "prov")
    text = _text(path)
    syntax = "PROV-JSON" if text.lstrip().startswith("{") else "PROV-N" if _PROV_N.match(text) else "Turtle"
    if syntax == "Turtle":
        from pipewhy_arrow.formats.prov.turtle import parse_turtle, turtle_document

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            parsed: Any = parse_turtle(text, path.name) if syntax == "Turtle" else _parse(text, syntax)
    except Exception as error:  # On bad input the parsers also raise assertion, index and type errors.
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else _brief(error)
        raise FormatError(
            f"{path} cannot be read as {syntax}: {problem}.", "Give valid PROV-JSON, PROV-N or Turtle."
        ) from error
    if syntax == "Turtle":
        return turtle_document(parsed)

    from prov.model import ProvWarning

    bundles = {None: _records(parsed)} | {b.identifier.uri: _records(b) for b in parsed.bundles}
    skipped = [_skipped(str(each.message)) for each in caught if issubclass(each.category, ProvWarning)]
    return Document(syntax, bundles, tuple(skipped))


def _text(path: Path) -> str:
    try:
        PROV_FILE.check(path.stat().st_size, path)
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise FormatError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error
    except UnicodeDecodeError as error:
        raise FormatError(f"{path} is not UTF-8 at byte {error.start}.", "Save it as UTF-8.") from error
    if not text.strip():
        raise FormatError(f"{path} is empty.", "Give a PROV document.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(text: str, syntax: str) -> Any:
    from prov.model import ProvDocument

    if syntax == "PROV-JSON":
        return ProvDocument.deserialize(content=text, format="json")
    return ProvDocument.deserialize(content=_SHORT_XSD.sub(r"\1#>", text), format="provn", profile="lenient")


def _records(bundle: Any) -> list[Record]:
    from prov.constants import PROV_N_MAP
    from prov.identifier import Identifier

    return [
        Record(
            PROV_N_MAP[record.get_type()],
            record.identifier.uri if record.identifier else None,
            tuple(v if v is None or isinstance(v, datetime) else v.uri for _, v in record.formal_attributes),
            frozenset(each.uri for each in record.get_asserted_types() if isinstance(each, Identifier)),
        )
        for record in bundle.get_records()
    ]


def _skipped(warning: str) -> Skipped:
    found = _POSITION.search(warning)
    position, reason = found.groups() if found else (None, warning)
    if "requires a value for" in warning:
        return Skipped(f"{_brief(reason)}.", position, rule="required-argument")
    if "bundle skipped" in warning and "already exists" in warning:
        return Skipped("An earlier bundle has the same name.", position, malformed=True, rule="unique-bundle")
    if "extensibility expression dropped" in warning:
        return Skipped(f"The extension {_brief(reason)} is not read.", position)
    return Skipped(f"{_brief(reason)}.", position, malformed="skipped" in warning)


def _brief(problem: object) -> str:
    return " ".join(str(problem).split())[:200].rstrip(".")
