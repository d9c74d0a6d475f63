"""``why --against``: the other teams' bundles, and our answer carried on into them."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.explain.crossed_findings import crossed_findings
from pipewhy_arrow.explain.crossing import follow
from pipewhy_arrow.explain.team_answer import Content, Policy, TeamAnswer, contents, paired
from pipewhy_arrow.formats.parcel.manifest import Manifest
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.workspace.sharing.imported import open_bundle
from pipewhy_arrow.workspace.sharing.their_answer import their_answer
from pipewhy_arrow.workspace.why.pair import SnapshotPair


class OtherTeams:
    """Every bundle is read and checked at once, so a bad one is refused before anything is recorded."""

    def __init__(self, root: Path, against: Sequence[Path], pair: SnapshotPair) -> None:
        self._pair = pair
        self._bundles: dict[TeamAnswer, str] = {}
        self._notes: list[Limitation] = []
        opened: list[Manifest] = []
        for where in against:
            bundle = open_bundle(root, where)
            manifest, shown = bundle.manifest, str(where).encode(errors="backslashreplace").decode()
            if manifest.namespace == pair.after.observations.context.namespace:
                message = f"{shown} is this workspace's own bundle, so nothing is followed into it."
                self._notes.append(Limitation("OWN_BUNDLE", f"{message} Name another team's."))
            elif manifest not in opened:
                if any(m.team == manifest.team or m.namespace == manifest.namespace for m in opened):
                    raise InvalidInputError(
                        f"{shown} has the team's name or the workspace of another bundle that was given.",
                        "Give one bundle for each team. `pipewhy export --team` sets the name.",
                    )
                opened.append(manifest)
                self._bundles[their_answer(bundle, where)] = shown

    def continued(self, findings: pa.RecordBatch) -> pa.RecordBatch:
        pair, rows = self._pair, {row["artifact_id"]: row for row in findings.to_pylist()}
        ours = TeamAnswer(
            team=None,
            before=pair.before.number if pair.before else None,
            after=pair.after.number,
            rows=rows,
            contents=paired(contents_of(pair.baseline.observations), contents_of(pair.after.observations)),
            names={id_: row["dataset"] for id_, row in rows.items()},
        )
        return crossed_findings(findings, ours, follow(ours, self._bundles), self._notes)


def contents_of(seen: ArtifactObservations) -> dict[int, Content | None]:
    how = seen.context
    return contents(seen.batch, Policy(how.algorithm_id, how.schema_id, how.profile_id))
