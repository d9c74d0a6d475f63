"""What every folder that PipeWhy writes says about itself, and the answer that lists its files."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.formats.package.manifest import Manifest, PackageKind
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.bundles import EXCHANGED_FILES

MAX_TEAM: Final = 200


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
