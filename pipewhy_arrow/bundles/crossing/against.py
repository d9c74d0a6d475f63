"""``why --against``: the other teams' bundles, and our answer carried on into them."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from pipewhy_arrow.bundles.crossing.findings import crossed_findings
from pipewhy_arrow.bundles.crossing.search import follow
from pipewhy_arrow.bundles.crossing.team_answer import (
    Content,
    Policy,
    TeamAnswer,
    contents,
    paired,
    their_answer,
)
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.formats.package.manifest import MANIFEST_NAME, Manifest, PackageKind
from pipewhy_arrow.formats.package.read import Package, read_package
from pipewhy_arrow.history.imported import imported_packages
from pipewhy_arrow.history.pair import ScanPair
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.store import Store


def open_bundle(root: Path, where: Path) -> Package:
    """The bundle in that folder, checked in full; or else the imported one of that team or namespace."""
    if (where / MANIFEST_NAME).exists():
        return _from_folder(where)
    with Store(root).read() as reader:
        bundles = [p for p in imported_packages(reader) if p.manifest.kind is PackageKind.BUNDLE]
    found = [p for p in bundles if where == Path(p.manifest.namespace)] or [
        p for p in bundles if where == Path(p.manifest.team)
    ]
    if len(found) > 1:
        each = "; ".join(f"{p.manifest.namespace}, of {p.manifest.created_at:%Y-%m-%d %H:%M}Z" for p in found)
        raise InvalidInputError(
            f"{len(found)} imported bundles have the team {where}: {each}.", "Name one by its namespace."
        )
    if not found and where.is_dir():
        return _from_folder(where)  # It is refused, with what it lacks.
    if not found:
        teams = list(dict.fromkeys(package.manifest.team for package in bundles))
        raise NotFoundError(
            f"There is no folder {where}, and no imported bundle of such a team.",
            f"Those imported are of {listing(teams)}." if teams else "Name the folder of a bundle.",
        )
    return found[0]


def _from_folder(folder: Path) -> Package:
    from pipewhy_arrow.bundles.consistency import check_package

    package = read_package(folder)
    if package.manifest.kind is not PackageKind.BUNDLE:
        raise InvalidInputError(
            f"{folder} is an archive, which holds only incidents.", "Ask for a `pipewhy export` instead."
        )
    check_package(folder, package)
    return package


class OtherTeams:
    """Every bundle is read and checked at once, so a bad one is refused before anything is recorded."""

    def __init__(self, root: Path, against: Sequence[Path], pair: ScanPair) -> None:
        self._bundles: dict[TeamAnswer, str] = {}
        self._notes: list[Limitation] = []
        opened: list[Manifest] = []
        for where in against:
            bundle = open_bundle(root, where)
            manifest, shown = bundle.manifest, str(where).encode(errors="backslashreplace").decode()
            if manifest.namespace == pair.after.observations.context.namespace:
                message = f"{shown} is this workspace's own bundle, so nothing is followed into it."
                self._notes.append(Limitation(LimitationCode.OWN_BUNDLE, f"{message} Name another team's."))
            elif manifest not in opened:
                if any(m.team == manifest.team or m.namespace == manifest.namespace for m in opened):
                    raise InvalidInputError(
                        f"{shown} has the team's name or the workspace of another bundle that was given.",
                        "Give one bundle for each team. `pipewhy export --team` sets the name.",
                    )
                opened.append(manifest)
                self._bundles[their_answer(bundle, where)] = shown

    def continued(self, findings: pa.RecordBatch, pair: ScanPair) -> pa.RecordBatch:
        rows = {row["artifact_id"]: row for row in findings.to_pylist()}
        ours = TeamAnswer(
            team=None,
            before=pair.before.number if pair.before else None,
            after=pair.after.number,
            rows=rows,
            contents=paired(contents_of(pair.last_reads.observations), contents_of(pair.after.observations)),
            names={id_: row["dataset"] for id_, row in rows.items()},
        )
        return crossed_findings(findings, ours, follow(ours, self._bundles), self._notes)


def contents_of(seen: ArtifactObservations) -> dict[int, Content | None]:
    how = seen.context
    return contents(seen.batch, Policy(how.algorithm_id, how.schema_id, how.profile_id))
