"""The OpenLineage files that the config names, which each scan imports."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from pipewhy_arrow.config.sections import CONFIG_NAME, Config
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.paths import files_at
from pipewhy_arrow.formats.references import shown
from pipewhy_arrow.formats.sniff import Format, sniff
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import has_wildcard
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger_identity import TAKEN_FILES
from pipewhy_arrow.schema.text import counted
from pipewhy_arrow.store.store import Store


def new_event_files(config: Config, root: Path, ledger: Ledger) -> dict[Path, str]:
    """The files of events that no scan has taken, with their digests. A folder or a glob may hold none."""
    taken, found = set(ledger.column(TAKEN_FILES, "digest")), {}
    for written in config.lineage.openlineage:
        path, where = Path(expand(written)).expanduser(), f"{CONFIG_NAME}, [lineage]: openlineage"
        if not (root / path).exists() and not has_wildcard(str(path)):
            hint = f"A relative path starts at the folder of {CONFIG_NAME}."
            raise ConfigError(f"{where} = {written!r} does not exist.", hint)
        for file in files_at(path, root):
            if sniff(file) is Format.OPENLINEAGE:
                with file.open("rb") as content:
                    digest = hashlib.file_digest(content, "sha256").hexdigest()
                if digest not in taken:
                    taken.add(digest)
                    found[file] = digest
            elif file == root / path and file.stat().st_size:
                hint = "Other formats go through `pipewhy lineage import`."
                raise ConfigError(f"{where} = {written!r} holds no OpenLineage events.", hint)
    return found


def take_event_files(
    store: Store,
    config: Config,
    draft: Draft,
    history: History,
    files: Mapping[Path, str],
    root: Path,
    at_ns: int,
) -> list[Limitation]:
    """A file with a rejected event is not marked as taken, so each scan tries it and says so."""
    from pipewhy_arrow.importers.openlineage import take

    opened = OpenLedger(store, config, history, draft, at_ns, history.carried_on())
    rejected: dict[Path, list[Imported]] = {}
    for line in take(opened, list(files)):
        if line.outcome == "REJECTED":
            rejected.setdefault(line.file, []).append(line)
    if whole := [{"digest": digest} for file, digest in files.items() if file not in rejected]:
        draft.add(TAKEN_FILES, whole)
    return [
        Limitation(
            LimitationCode.EVENTS_REJECTED,
            f"Rejected {counted(sum(line.records for line in lines), 'event')} of {shown(file, root)}, "
            f"first at {lines[0].position or 'its start'}: {lines[0].reason}",
        )
        for file, lines in rejected.items()
    ]
