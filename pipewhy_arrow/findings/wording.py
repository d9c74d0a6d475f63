"""A verdict in words: what the evidence shows, and what would settle a doubt."""

from collections.abc import Callable, Mapping, Sequence
from typing import Final

from pipewhy_arrow.baselines.loads import OF_ADDED_ROWS, ROWS, Anomaly
from pipewhy_arrow.baselines.routine import TIMES
from pipewhy_arrow.baselines.wording import phrase
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.rules import ALARMING, Facts
from pipewhy_arrow.schema.codes import Basis, Explanation, Role
from pipewhy_arrow.schema.tables.baselines import Statistic
from pipewhy_arrow.schema.text import counted, listing

_SHOWS: Final = {
    Explanation.WITHIN_TOLERANCE: "within the tolerance",
    Explanation.ALLOWED: "the config allows the change",
    Explanation.AUDIT: "it records dbt's tests or runs",
    Explanation.RESTORED: "back as it was before its incident",
    Explanation.TOLERANCE_UNTESTED: "only floats changed, and no rows were kept to test the tolerance",
    Explanation.CHECK_FAILED: "it no longer matches {failed}",
    Explanation.SOURCE_CHANGED: "source data changed",
    Explanation.NO_LINEAGE: "no lineage mentions it",
    Explanation.LOGIC_CHANGED: "its logic was edited",
    Explanation.UPSTREAM_CHANGED: "{changed} changed",
    Explanation.EXPECTATION_BROKEN: "{broken}",
    Explanation.DELAYED: "{earlier} changed at an earlier scan",
    Explanation.NONDETERMINISTIC: "it depends on the clock or on chance",
    Explanation.UPSTREAM_UNKNOWN: "{gap}",
    Explanation.IN_CYCLE: "it is in a cycle with {cycle}",
    Explanation.STATEFUL: "it builds on its own earlier rows",
    Explanation.LOGIC_UNKNOWN: "its logic or its inputs are not fully known",
    Explanation.RENDERING_CHANGED: "its SQL rendered differently, with no edit",
    Explanation.UNEXPLAINED: "changed with the same inputs and the same logic",
    Explanation.SCHEMA_CHANGED: "its schema changed",
    Explanation.NOT_REPRODUCED: "it is not what its SQL gives",
    Explanation.HARMLESS_EDIT: "its logic was edited, with no effect on the data that it had",
    Explanation.ORDER_DEPENDENT: "some cells depend on the order of its input's rows",
    Explanation.ROWS_MISSED: "it lacks new rows that a full refresh would take",
    Explanation.HISTORY_REWRITTEN: "rows of its history changed or went",
    Explanation.ROUTINE: "its change is like its earlier ones",
    Explanation.UNUSUAL: "its change is unlike its earlier ones",
    Explanation.NOT_REFRESHED: "it was due to change, and did not",
}

# The first explanation that a possible entry point has here gives its next step.
_SETTLES: Final = {
    Explanation.TOLERANCE_UNTESTED: 'Set retain = "rows" for it.',
    Explanation.UPSTREAM_UNKNOWN: "Capture {unknown} in both scans; list what is missing under [[sources]].",
    Explanation.UPSTREAM_CHANGED: "Build with the old logic and scan; then with the new, and scan again.",
    Explanation.NO_LINEAGE: "Say what builds it, or what reads it, under [lineage] or [[edges]].",
    Explanation.EXPECTATION_BROKEN: "Rebuild it alone and scan again, to rule out a direct write.",
    Explanation.UNUSUAL: "Look at its joins and filters. If this is normal, accept its incident.",
    Explanation.DELAYED: "Rebuild it alone and scan again: if it stays as it is, it had only been behind.",
    Explanation.IN_CYCLE: "Scan between the steps of the cycle.",
    Explanation.STATEFUL: "Rebuild it from scratch and scan again.",
    Explanation.LOGIC_UNKNOWN: "Scan with its SQL at hand: named under [lineage], and compiled if dbt's.",
    Explanation.RENDERING_CHANGED: "Build it with the earlier variables and environment, and scan again.",
    Explanation.UNEXPLAINED: 'Set retain = "rows" for it and its inputs, so that its SQL can be replayed.',
}

_VAGUE: Final = {
    "changed": "an input",
    "earlier": "an input",
    "unknown": "its inputs",
    "gap": "an input could not be compared",
    "failed": "its source",
    "cycle": "an input",
    "broken": "it did not change as expected",
}
# Of a dataset that was removed, these would only repeat that something happened.
_SAYING_LITTLE: Final = (Explanation.SOURCE_CHANGED, Explanation.UNEXPLAINED)
_SAID_BY_ANOMALIES: Final = (Explanation.SOURCE_CHANGED, Explanation.UNUSUAL, Explanation.NOT_REFRESHED)
_EDITS_OF_ROWS: Final = (Statistic.MODIFIED, Statistic.ROWS_MODIFIED, Statistic.ROWS_REMOVED)
_PLAIN_EDITS: Final = (*_EDITS_OF_ROWS, Statistic.DROPPED, Statistic.RETYPED)
_DUPLICATES: Final = (Statistic.ROWS_REPEATED, Statistic.COPIES)
_MOST_ANOMALIES: Final = 2

STALE: Final = "not rebuilt since its inputs or its logic changed"
AS_BEFORE: Final = "as before, "

Namer = Callable[[int], str]


def detail(judged: Judged, name: Namer) -> str:
    blanks = _blanks(judged.facts, name)
    phrases = [_SHOWS[explanation].format(**blanks) for explanation in judged.verdict.explanations]
    if (
        judged.verdict.role is Role.POSSIBLE_ENTRY_POINT
        and Explanation.UNEXPLAINED in judged.verdict.explanations
    ):
        tipped = "noise in {}".format(blanks["noisy"]) if judged.facts.noisy_inputs else "a tie in its SQL"
        phrases.append(f"{tipped} may or may not account for that")
    if (
        (replay := judged.traits.replay)
        and replay.reason
        and judged.verdict.role is not Role.EXPECTED
        and not judged.facts.reads_ignored
    ):
        phrases.append(f"not replayed, because {replay.reason}")
    if replay and replay.order and Explanation.ORDER_DEPENDENT in judged.verdict.explanations:
        place = judged.verdict.explanations.index(Explanation.ORDER_DEPENDENT)
        phrases[place] = f"{AS_BEFORE * replay.order_known}{phrases[place]}, in {replay.order}"
    if judged.facts.edited and judged.facts.earlier_inputs:
        phrases.append(_SHOWS[Explanation.DELAYED].format(**blanks))
    if judged.traits.growth and judged.traits.growth.closed_partition and judged.verdict.role in ALARMING:
        phrases.append("a closed partition changed (see open_partitions)")
    if judged.traits.growth and judged.traits.growth.backdated and judged.verdict.role in ALARMING:
        phrases.append(f"the new partition {judged.traits.growth.backdated} is older than all the others")
    if judged.facts.overdue and replay and Explanation.NOT_REFRESHED in judged.verdict.explanations:
        phrases = [f"{STALE}, though it normally is before a scan"]
    elif figures := _anomalies(judged):
        said = [_SHOWS[explanation] for explanation in _SAID_BY_ANOMALIES]
        phrases = [*figures, *(each for each in phrases if each not in said)]
    if judged.facts.removed:
        plain = [_SHOWS[explanation] for explanation in _SAYING_LITTLE]
        phrases = ["removed", *(each for each in phrases if each not in plain)]
    return "; ".join(phrases)


def detail_from_codes(explanations: Sequence[str], changed_inputs: Sequence[str], *, removed: bool) -> str:
    """A detail that is made of fixed phrases and these names alone, and so can quote no value."""
    blanks = _VAGUE | ({"changed": listing(changed_inputs, 3)} if changed_inputs else {})
    codes = [code for code in explanations if not (removed and code in _SAYING_LITTLE)]
    phrases = [_filled(_SHOWS, code, blanks) or code.lower().replace("_", " ") for code in codes]
    return "; ".join(["removed"] * removed + phrases)


def step_from_codes(explanations: Sequence[str]) -> str | None:
    """Likewise, what would settle a possible entry point."""
    return next((_filled(_SETTLES, code, _VAGUE) for code in _SETTLES if code in explanations), None)


def _filled(phrases: Mapping[Explanation, str], code: str, blanks: Mapping[str, str]) -> str | None:
    try:
        return phrases[Explanation(code)].format_map(blanks)
    except KeyError:
        return None


def next_step(judged: Judged, name: Namer) -> str | None:
    if judged.verdict.role is Role.ENTRY_POINT and _may_become_routine(judged):
        return f"Use `pipewhy incidents accept`, or wait: it is routine after {TIMES} such loads."
    if judged.verdict.role is not Role.POSSIBLE_ENTRY_POINT:
        return None
    if judged.facts.reads_ignored:
        return "If its changes are as harmless as that column's, add its own to ignore_columns."
    step = next(step for explanation, step in _SETTLES.items() if explanation in judged.verdict.explanations)
    return step.format(**_blanks(judged.facts, name))


def _may_become_routine(judged: Judged) -> bool:
    """Whether a growing source also edits or removes rows, and is too new for that to be its routine."""
    usual = judged.traits.judgement
    if not (usual and usual.anomalies and judged.facts.stands_alone and judged.facts.expect is None):
        return False
    return (
        sum(not load.cut for load in usual.past.loads) < TIMES
        and all(each.statistic in _EDITS_OF_ROWS and each.low is None for each in usual.anomalies)
        and bool(usual.change and usual.change.added.count)
    )


def _anomalies(judged: Judged) -> list[str]:
    """What its history shows. A plain edit of a table with no routine needs no words beyond its rows."""
    traits, usual = judged.traits, judged.traits.judgement
    if judged.verdict.role not in ALARMING or judged.verdict.basis is Basis.REPLAY:
        return []
    if usual is None:
        rows = traits.pair.rows(traits.artifact_id) if judged.facts.stands_alone else None
        count = rows.newly_duplicated if rows and rows.loaded_twice else 0
        return (
            [f"duplicates: {counted(count, 'key' if rows.key else 'row')} repeated"] if rows and count else []
        )
    ids = {id_ for part in judged.leading for id_ in part.ids.tolist()} - {traits.artifact_id}
    plain = not usual.sets_rows_apart and judged.facts.stands_alone
    plain = plain and all(each.exact for each in usual.anomalies)
    found = [
        each
        for each in _without_echoes(usual.anomalies, usual.change.added.count if usual.change else 0)
        if not (plain and each.statistic in _PLAIN_EDITS and each.low is None)
    ]
    # Duplicates account for a load's size, so they come before it.
    found.sort(key=lambda each: (not each.exact, each.statistic not in _DUPLICATES))
    phrases = []
    for each in found[:_MOST_ANOMALIES]:
        column = None if each.column == ROWS else traits.pair.nodes.name(each.column)
        phrases.append(phrase(each, column, usual.change, named=ids != {each.column}))
    more = len(found) - _MOST_ANOMALIES
    return phrases + [f"and {more:,} more, in the view `anomalies`"] * (more > 0)


def _without_echoes(anomalies: Sequence[Anomaly], added: int) -> list[Anomaly]:
    """New rows turn out equal when a column loses its detail, as with NULLs or a smaller unit.

    They are called duplicates, once, if no column accounts for them or the load has the size of a double one.
    """
    narrowed = any(each.column != ROWS and each.statistic in OF_ADDED_ROWS for each in anomalies) and not any(
        each.statistic is Statistic.ROWS_ADDED and each.figure.value > (each.high or 0) for each in anomalies
    )
    repeated = any(each.statistic is Statistic.ROWS_REPEATED for each in anomalies)

    def is_echo(anomaly: Anomaly) -> bool:
        figure = anomaly.figure
        if figure.statistic is Statistic.COPIES:
            return repeated or (narrowed and figure.value != 0.5)
        # A repeated key is never an echo, and neither is a copy of an old row.
        among_new = figure.statistic is Statistic.ROWS_REPEATED and not figure.category
        return narrowed and among_new and figure.spread == figure.value != added / 2

    return [each for each in anomalies if not is_echo(each)]


def _broken(facts: Facts) -> str:
    what = "it did more than grow" if facts.expect == "append" else "it was to stay the same"
    what = "it is gone" if facts.removed else "it became empty" if facts.emptied else what
    return f"{what}, while its inputs changed only as expected" if facts.changed_inputs else what


def _blanks(facts: Facts, name: Namer) -> dict[str, str]:
    def names(artifact_ids: Sequence[int]) -> str:
        return listing([name(artifact_id) for artifact_id in artifact_ids], 3)

    return {
        "changed": names(facts.changed_inputs + facts.cycle_inputs or facts.noisy_inputs),
        "noisy": names(facts.noisy_inputs),
        "earlier": names(facts.earlier_inputs) or "an input",
        "unknown": names(facts.unknown_inputs),
        "gap": (
            "it reads an ignored column of {}" if facts.reads_ignored else "{} could not be compared"
        ).format(names(facts.unknown_inputs)),
        "failed": names(facts.failed_sources),
        "cycle": names(facts.cycle_inputs),
        "broken": _broken(facts),
    }
