"""What every folder that PipeWhy writes says about itself, and the answer that lists its files."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.formats.package.manifest import Manifest, PackageKind
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Limitation, Metadata, read_metadata, with_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, BUNDLE_TABLES, EXCHANGED_FILES
from pipewhy_arrow.schema.tables.findings import context_table, limitations_table

MAX_TEAM: Final = 200

_LIMITED_AS: Final = {
    **dict.fromkeys(("evidence", "transform_rows"), "checks"),
    **dict.fromkeys(("incident_events", "incident_episodes"), "incidents"),
    **dict.fromkeys(("observations", "sketches"), "fingerprints"),
    **dict.fromkeys(("assertions", "nodes"), "edges"),
    "observation_windows": "snapshots",
}
"""For a table, the one whose limitations hold for it too."""


def team_name(root: Path, team: str | None) -> str:
    """By default, a workspace goes by the name of its folder."""
    if team is None:
        return "".join(filter(str.isprintable, root.resolve().name))[:MAX_TEAM].strip() or "workspace"
    if not isinstance(team, str) or not team.strip() or len(team) > MAX_TEAM or not team.isprintable():
        raise InvalidInputError(
            f"A team's name is one line of 1 to {MAX_TEAM} characters.", "Choose another."
        )
    return team


def new_manifest(
    kind: PackageKind,
    namespace: str,
    team: str,
    context: Mapping[str, Any],
    limitations: Iterable[Limitation],
) -> Manifest:
    return Manifest(
        kind=kind,
        namespace=namespace,
        team=team,
        created_at=datetime.now(UTC),
        context=dict(context),
        limitations=tuple(dict.fromkeys(limitations)),
    )


def described(manifest: Manifest, tables: Mapping[str, pa.RecordBatch]) -> dict[str, pa.RecordBatch]:
    """Every table of the folder, each saying where it is from and what it cannot tell: it may travel alone.

    ``context`` and ``limitations`` are added, which list the folder, every other table, and themselves.
    Only what the manifest and these tables already say is used, so nothing that was withheld comes back.
    """
    is_archive = manifest.kind is PackageKind.ARCHIVE
    specs = ARCHIVE_TABLES if is_archive else BUNDLE_TABLES
    own = {name: read_metadata(batch.schema) for name, batch in tables.items()}
    origin = {
        manifest.kind.value: {"team": manifest.team, "namespace": manifest.namespace, **manifest.context}
    }
    general = manifest.limitations + (() if is_archive else own["findings"].limitations)

    def describe(name: str) -> Metadata:
        mine, like = own.get(name), own.get(_LIMITED_AS.get(name, ""))
        limitations = [each for part in (mine, like) if part for each in part.limitations]
        if is_archive or not limitations:
            limitations += general
        context = mine.context if mine else {}
        if like and _LIMITED_AS[name] == "checks":
            context = like.context | context
        return Metadata(specs[name].kind, SCHEMA_VERSION, context | origin, tuple(dict.fromkeys(limitations)))

    each = {name: describe(name) for name in specs}
    whole = Metadata(manifest.kind.value, SCHEMA_VERSION, manifest.context, manifest.limitations)
    listed = [whole, *each.values()]
    rows = {**tables, "context": context_table(listed), "limitations": limitations_table(listed)}
    return {name: with_metadata(rows[name], m.kind, m.context, m.limitations) for name, m in each.items()}


def files_answer(folder: Path, manifest: Manifest, done: str, *more: Limitation) -> Answer:
    """``done`` is a sentence that says what happened to the folder."""
    rows = [{"table": e.table, "file": e.file, "rows": e.rows, "bytes": e.bytes} for e in manifest.files]
    context = manifest.context | {
        "done": done,
        "folder": str(folder).encode(errors="backslashreplace").decode(),
        "kind": manifest.kind.value,
        "namespace": manifest.namespace,
        "team": manifest.team,
    }
    return Answer(EXCHANGED_FILES.from_rows(rows, context, [*more, *manifest.limitations]))
