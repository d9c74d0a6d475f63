"""Files of OpenLineage events, and the PostgreSQL databases that those events name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final
from urllib.parse import quote

import msgspec

from pipewhy_arrow.formats.openlineage.files import split_events
from pipewhy_arrow.ledger.identity.naming import address
from pipewhy_arrow.schema.errors import FormatError

MOST_EVENTS: Final = 10_000
_HEAD: Final = 64 << 10
# Ordinary data has an eventTime or an eventType too.
_SIGNED: Final = re.compile(rb'schemaURL"\s*:\s*"https?://openlineage\.io/')
_SERVER: Final = re.compile(r"([\w.-]+|\[[0-9a-f:]+])(:\d+)?")


class _Dataset(msgspec.Struct):
    namespace: str
    name: str


class _Event(msgspec.Struct):
    inputs: list[_Dataset] | None = None
    outputs: list[_Dataset] | None = None


def is_event_file(path: Path) -> bool:
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        with suppress(OSError), path.open("rb") as file:
            return bool(_SIGNED.search(file.read(_HEAD)))
    return False


def postgres_schemas(files: Iterable[Path]) -> dict[str, set[str]]:
    """The schemas that the first events name, by the uri of their database. It never has a login."""
    found = defaultdict(set)
    for event in islice(_events(files), MOST_EVENTS):
        for dataset in (*(event.inputs or ()), *(event.outputs or ())):
            at = address(dataset.namespace, dataset.name)
            if at and at.system == "postgres" and at.name.count(".") > 1 and at.name.isprintable():
                database, schema, _ = at.name.split(".", 2)
                if _SERVER.fullmatch(at.place):
                    server = at.place if re.search(r":\d+$", at.place) else f"{at.place}:5432"
                    found[f"postgresql://{server}/{quote(database, safe='')}"].add(schema)
    return found


def _events(files: Iterable[Path]) -> Iterator[_Event]:
    """A scan reports what cannot be read."""
    for file in files:
        with suppress(FormatError, OSError):
            for _, data in split_events(file):
                with suppress(ValueError, msgspec.DecodeError, RecursionError):
                    yield msgspec.json.decode(data, type=_Event)
