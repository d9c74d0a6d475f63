"""Where scans found their datasets, so that a producer's path or URL can find them too.

Only digests are kept, because a path may hold the value of a ``${VAR}``.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from pipewhy_arrow.ledger.identity.naming import Address, address, normal_path
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import endings
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.tables.ledger_identity import PLACES


def record_places(draft: Draft, paths: Mapping[int, Path], urls: Iterable[tuple[int, str]] = ()) -> None:
    """Note the file, the folder or the database of each dataset: a path also with its links followed."""
    digests = cache(lambda path: [_digests(each) for each in dict.fromkeys((path, path.resolve()))])
    known = set(_rows(draft))
    rows = [(id_, found) for id_, path in paths.items() for found in digests(path)]
    rows += [(id_, (_digest(found.url),)) for id_, url in urls if (found := address(url, ""))]
    if new := [{"artifact_id": id_, "digests": own} for id_, own in rows if (id_, own) not in known]:
        draft.add(PLACES, new)


class Places:
    """Finds the scanned datasets at an address."""

    def __init__(self, ledger: Ledger, nodes: Nodes) -> None:
        rows = _rows(ledger)
        ids = np.array([id_ for id_, _ in rows], np.int64)
        names, systems = nodes.names(ids).to_pylist(), ledger.texts(nodes.namespace_ids.take(ids)).to_pylist()
        # One table under a new prefix is a new node at the same place. The later one has the place.
        self._found: dict[tuple[int, str], dict[tuple[int, str], int]] = defaultdict(dict)
        for (id_, digests), name, system in zip(rows, names, systems, strict=True):
            if system == "postgres":
                for spelling in endings(name or ""):
                    self._found[digests[0], spelling][digests[0], spelling] = id_
                continue
            table = ".".join((name or "").casefold().split(".")[-3:]) if system == "duckdb" else ""
            for spelling in endings(table):
                for digest in digests:
                    self._found[digest, spelling][digests[0], table] = id_

    def at(self, address: Address) -> list[int]:
        """A relative path may start anywhere. A path inside a scanned folder means that folder."""
        if address.system == "duckdb" and address.name:
            return self._at(address.place, address.name)
        if address.system == "postgres" and address.name.count(".") >= 2:
            return self._at(f"postgres://{address.place}", address.name)
        if address.system == "s3":
            return next(filter(None, (self._at(url, "") for url in address.urls_upward)), [])
        if address.system == "file":
            for path in (address.name, *map(str, PurePosixPath(address.name).parents)):
                if found := self._at(path, ""):
                    return found
        return []

    def _at(self, path: str, table: str) -> list[int]:
        return list(self._found.get((_digest(re.sub(r"^(\.\./)+", "", path)), table), {}).values())


def _rows(ledger: Ledger) -> list[tuple[int, tuple[int, ...]]]:
    table = ledger.table(PLACES)
    return list(zip(table["artifact_id"].to_pylist(), map(tuple, table["digests"].to_pylist()), strict=True))


def _digests(path: Path) -> tuple[int, ...]:
    parts = normal_path(str(path)).split("/")
    return tuple(_digest("/".join(parts[start:])) for start in range(len(parts)))


def _digest(path: str) -> int:
    return int.from_bytes(hashlib.sha256(path.encode(errors="backslashreplace")).digest()[:7])
