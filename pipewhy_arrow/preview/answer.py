"""The ``findings`` of a preview: the effects become two states, and the classifier gives the roles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.observations import ArtifactObservations, observation_rows, unread_rows
from pipewhy_arrow.capture.snapshot import ROW_BITS, DatasetRecord
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.judged import Judged, Part
from pipewhy_arrow.findings.pair import Evidence, StatePair
from pipewhy_arrow.findings.replayed import Blame, Replayed
from pipewhy_arrow.findings.rules import Facts, Verdict
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.findings.table import findings
from pipewhy_arrow.findings.traits import Traits
from pipewhy_arrow.history.evidence import OnDemand
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.candidates import divergence_candidates
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.preview.effect import Effect, Kind
from pipewhy_arrow.preview.effects import Previewer
from pipewhy_arrow.preview.proposal import Proposal
from pipewhy_arrow.schema.codes import (
    NULL_ID,
    Basis,
    BindingScheme,
    Coverage,
    Explanation,
    NodeKind,
    Outcome,
    ReadState,
    ReplayStatus,
    Role,
)
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.text import listing

_UNBUILT: Final = (Kind.FAILS, Kind.SKIPPED, Kind.UNKNOWN)
_NO_EFFECT: Final = Effect(Kind.SAME)


@dataclass(frozen=True)
class _Expectation:
    """What the config allows from day to day does not excuse an edit."""

    expect: str | None = None
    open_partitions: int = 0
    float_tolerance: float | None = None


def answer(previewer: Previewer, parser: Parser, *, built: bool) -> Answer:
    proposal = previewer.proposal
    effects = {
        id_: effect
        for id_, effect in previewer.effects.items()
        if effect.kind is not Kind.SAME or _is_edited(proposal, id_)
    }
    pair = _pair(previewer, effects, parser)
    judged = Classifier(pair).judge()
    judged |= {
        id_: own for id_, effect in effects.items() if (own := _judged_here(pair, proposal, id_, effect))
    }
    found = findings(pair, judged)

    rows = [
        dict(zip(found.columns, values, strict=True))
        for values in zip(*map(_listed, found.columns.values()), strict=True)
    ]
    for row in rows:
        row |= _restated(row, effects.get(row["artifact_id"]))
    notes = [*previewer.notes, *proposal.notes, *_limits(previewer, pair)]
    outcome = _outcome(effects, notes)
    short = pair.directory.short_name
    context = {
        "outcome": outcome.name,
        "roles": Counter(row["role"] for row in rows),
        "before_snapshot": proposal.before.snapshot.number,
        "after_snapshot": None,
        "new_incidents": [],
        "preview": {
            "built": built,
            "exposures": [
                row["short_name"] for row in rows if _is_exposure(pair, row["artifact_id"], effects)
            ],
            "datasets": {
                pair.nodes.name(id_): {
                    "effect": effect.kind.value,
                    "edited": id_ in proposal.edits,
                    "sums": [asdict(each) for each in effect.sums],
                    "columns_added": list(effect.added),
                    "columns_removed": list(effect.dropped),
                    "columns_retyped": {name: list(types) for name, types in effect.retyped.items()},
                    "columns_renamed": dict(effect.recased),
                    "renamed_to": proposal.recased.get(id_)
                    if effect.renamed_to is None
                    else short(effect.renamed_to),
                    "remark": effect.detail if effect.kind is Kind.CHANGED else None,
                }
                for id_, effect in effects.items()
            },
        },
    }
    columns = {name: [row[name] for row in rows] for name in found.columns}
    return Answer(replace(found, columns=columns, limitations=notes).batch({}, context), outcome)


def _is_edited(proposal: Proposal, id_: int) -> bool:
    """Other SQL from the same code, or an edit that the scan has seen, is no news if it changes nothing."""
    scanned, now = (state.snapshot.record(id_).logic_ids for state in (proposal.before, proposal.after))
    return proposal.edits.get(id_, LogicChange.RENDERED) is not LogicChange.RENDERED and scanned != now


def _is_exposure(pair: StatePair, id_: int, effects: Mapping[int, Effect]) -> bool:
    return pair.nodes.kinds[id_] == NodeKind.EXPOSURE or effects.get(id_, _NO_EFFECT).kind is Kind.EXPOSED


def _listed(values: Any) -> list[Any]:
    return list(
        values.to_pylist()
        if isinstance(values, pa.Array)
        else values.tolist()
        if isinstance(values, np.ndarray)
        else values
    )


def _outcome(effects: Mapping[int, Effect], notes: list[Limitation]) -> Outcome:
    kinds = {effect.kind for effect in effects.values()}
    if kinds & {Kind.CHANGED, Kind.DELETED, Kind.FAILS}:
        return Outcome.FOUND
    doubts = (LimitationCode.PREVIEW_OUTDATED, LimitationCode.SQL_UNPARSED)
    in_doubt = Kind.UNKNOWN in kinds or any(note.code in doubts for note in notes)
    return Outcome.INCONCLUSIVE if in_doubt else Outcome.CLEAR


# The two states


def _pair(previewer: Previewer, effects: Mapping[int, Effect], parser: Parser) -> StatePair:
    proposal = previewer.proposal
    draft = proposal.draft
    unread = {id_: ReadState.ERROR for id_, effect in effects.items() if effect.kind in _UNBUILT}
    unread |= {id_: ReadState.ABSENT for id_, effect in effects.items() if effect.kind is Kind.DELETED}
    new = {id_: effect.new for id_, effect in effects.items() if effect.new}
    absent = {
        id_: ReadState.ABSENT
        for id_ in new
        if proposal.before.snapshot.record(id_).state != ReadState.COMPLETE
    }
    before = _with_tables(
        proposal.before, draft, {id_: each.old for id_, each in effects.items() if each.old}, absent
    )
    after = _with_tables(proposal.after, draft, new, unread)

    def replayed(id_: int) -> Replayed | None:
        effect, edit = effects.get(id_), None
        if effect is None or not effect.replayed or effect.kind in _UNBUILT:
            return None
        if id_ in proposal.edits and (effect.by_edit or _is_edited(proposal, id_)):
            old, now = (each.logic(each.snapshot.record(id_).settled_logic_ids) for each in (before, after))
            if len(old) == len(now) == 1 and now[0].sql:
                now = [replace(now[0], sql=previewer.as_then(id_, now[0], old[0])(now[0].sql))]
            edit = old, now
        blames = [Blame(Explanation.LOGIC_CHANGED, None, effect.changes)] if effect.by_edit and edit else []
        return Replayed(ReplayStatus.REPRODUCED, None, blames, edit, order=effect.order)

    evidence = Evidence(
        parser,
        expectations=OnDemand(
            lambda id_: _Expectation("any" if effects.get(id_, _NO_EFFECT).kind is Kind.OTHER_INPUT else None)
        ),
        rows=OnDemand(lambda id_: effects.get(id_, _NO_EFFECT).changes),
        replays=OnDemand(replayed),
    )
    observed = before.snapshot.observations, after.snapshot.observations
    index = LineageIndex(project(draft, observed[1].context.namespace, keep=proposal.edges))
    return StatePair(before, after, index, divergence_candidates(index, *observed), evidence)


def _with_tables(
    state: State, draft: Draft, tables: Mapping[int, CapturedTable], unread: Mapping[int, ReadState]
) -> State:
    """A state in which these datasets were seen otherwise."""
    snapshot, seen = state.snapshot, state.snapshot.observations
    owners = np.where(
        seen.columns["parent_id"] == NULL_ID, seen.columns["artifact_id"], seen.columns["parent_id"]
    )
    parts = [seen.batch.filter(~np.isin(owners, [*tables, *unread]))]
    first, at = (snapshot.number + 1) << ROW_BITS, snapshot.entry.finished_at_ns
    for id_, table in tables.items():
        names, parents = (
            draft.intern([each.name for each in table.columns]),
            np.full(len(table.columns), id_, np.uint64),
        )
        ids = bind(
            draft,
            NodeKind.COLUMN,
            BindingScheme.SCANNED,
            names,
            Nodes(draft).namespace_ids.take(parents),
            parents,
        )
        parts.append(
            observation_rows(
                replace(table, partitions=None),
                dataset_id=id_,
                column_ids=ids,
                partition_ids=(),
                first_observation_id=first,
                observed_at_ns=at,
            )
        )
        first += parts[-1].num_rows
    for number, (id_, read) in enumerate(unread.items()):
        parts.append(unread_rows([id_], read, first_observation_id=first + number, observed_at_ns=at))
    context = replace(seen.context, coverage=Coverage.COMPLETE_WITHIN_SCOPE, failures=())
    observations = ArtifactObservations(
        context, pa.concat_batches([each.replace_schema_metadata() for each in parts])
    )
    records = dict(snapshot.records)
    for id_, read in {**dict.fromkeys(tables, ReadState.COMPLETE), **unread}.items():
        content = None if read is ReadState.ABSENT else snapshot.record(id_).content_key
        records[id_] = msgspec.structs.replace(
            records.get(id_, DatasetRecord(id_)), state=read, content_key=content
        )
    return State(replace(snapshot.with_records(records.values()), observations=observations), draft)


# What the classifier cannot know


def _judged_here(pair: StatePair, proposal: Proposal, id_: int, effect: Effect) -> Judged | None:
    """A model that would have no rows leaves nothing to compare, and nor does a table's own name."""
    edited = id_ in proposal.edits
    if effect.kind is Kind.FAILS:
        cause = Explanation.LOGIC_CHANGED if edited else Explanation.UPSTREAM_CHANGED
        verdict = Verdict(Role.ENTRY_POINT if edited else Role.DOWNSTREAM, (cause,), Basis.REPLAY)
    elif effect.kind is Kind.CHANGED and id_ in proposal.recased and not effect.by_edit:
        verdict = Verdict(Role.ENTRY_POINT, (Explanation.LOGIC_CHANGED,), Basis.REPLAY)
    elif effect.kind is Kind.UNKNOWN and edited:
        verdict = Verdict(Role.POSSIBLE_ENTRY_POINT, (Explanation.LOGIC_CHANGED, Explanation.LOGIC_UNKNOWN))
    else:
        return None
    return Judged([Part(np.array([id_]), Facts(), verdict)], Traits(pair, id_))


def _restated(row: Mapping[str, Any], effect: Effect | None) -> dict[str, Any]:
    """Nothing was scanned, so there is no advice about scans. Every count is known, and free of noise."""
    found: dict[str, Any] = {"next_step": None}
    if effect is None:
        return found
    if changes := effect.changes:
        found |= {
            "rows_added": changes.added,
            "rows_removed": changes.removed,
            "rows_modified": changes.modified,
        }
        found["key"] = changes.key
        if changes.key and not (changes.added or changes.removed):
            real = {*(changes.modified_columns or ()), *effect.added, *effect.dropped, *effect.retyped}
            real.update(effect.recased, effect.recased.values())
            found |= {
                name: [each for each in row[name] if each in real] for name in ("columns", "changed_columns")
            }
    if effect.kind is Kind.OTHER_INPUT:
        found |= {"explanations": [Explanation.INPUT_DIFFERS], "basis": Basis.FINGERPRINT}
    if effect.kind is Kind.FAILS:
        found["explanations"] = [*row["explanations"], Explanation.WOULD_FAIL]
    if effect.detail:
        found["detail"] = effect.detail
    return found


def _limits(previewer: Previewer, pair: StatePair) -> Iterator[Limitation]:
    ids: dict[str, list[int]] = defaultdict(list)
    ids["incremental"] = previewer.full_refreshes
    for id_, effect in previewer.effects.items():
        ids["unknown"] += [id_] if effect.kind is Kind.UNKNOWN else []
        ids["tied"] += [id_] if effect.order else []
        ids["mixed"] += [id_] if effect.mixed else []
    for kind, code, message in (
        ("unknown", LimitationCode.NOT_PREVIEWED, "It is not known whether these would change: {}."),
        ("mixed", LimitationCode.PREVIEW_MIXED, "The edit's part in the change is not known for {}."),
        ("incremental", LimitationCode.FULL_REFRESH, "Compared as a full refresh on both sides: {}."),
        ("tied", LimitationCode.TIES_LEFT_OUT, "Cells that ties in the SQL decide were left out in {}."),
    ):
        if ids[kind]:
            yield Limitation(
                code, message.format(listing(list(map(pair.directory.short_name, ids[kind])), 3))
            )
    yield Limitation(
        LimitationCode.PREVIEW_OF_ONE_SCAN,
        "This holds for the data at hand. Other data may show other effects.",
    )
