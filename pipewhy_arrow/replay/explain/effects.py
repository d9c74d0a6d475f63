"""What an entry point did to the numbers at the end of the pipeline.

The models below it run twice on today's rows: as they are, and with its fault put back. So routine
growth, and other faults, are not counted as its doing.

If a column that those models read came, went, or changed its name or type, the source can only be put back
whole. There is then an effect only if that undoes nothing routine, such as the day's new rows.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.cell_text import is_number, texts
from pipewhy_arrow.diff.samples import shortened
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.table import Findings
from pipewhy_arrow.history.measures import is_fed_from_outside
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.replay.explain.attribution import Replay
from pipewhy_arrow.replay.explain.chain import Allowances, Chain, World
from pipewhy_arrow.replay.explain.changes import Changes, breaking_changes, narrowed
from pipewhy_arrow.replay.explain.number import TABLE
from pipewhy_arrow.replay.rows import as_table
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.schema.codes import Explanation, NodeKind, ReplayStatus, Role, Status
from pipewhy_arrow.schema.text import counted, figure, quote_name, quote_text

_MOST: Final = 3
"""Entry points, tables at the end of each, steps back from those, and effects of each."""
_MOST_MODELS: Final = 40
_MOST_ROWS: Final = 20_000_000
_MOST_END_ROWS: Final = 500_000
"""The first two bound the work of one ``why``. A larger table than this holds records, not results."""
_USUAL_DAYS: Final = 28
_NAMES_A_THING: Final = re.compile(r"(?i)(^|_)(id|key|ref|code|number|no|year|month|week)$")


@dataclass(frozen=True)
class Effect:
    size: float
    text: str
    command: str


def with_effects(
    found: Findings, states: StatePair, replay: Replay, scans: tuple[Scan, Scan], options: Sequence[str]
) -> Findings:
    """The findings, with the effects of their first entry points. ``options`` select the scans again."""
    search, ids = _Search(states, found.scope.judged, replay, scans, options), found.scope.ids.tolist()
    entries = [id_ for id_, role in zip(ids, found.columns["role"], strict=True) if role == Role.ENTRY_POINT]
    effects: dict[int, list[Effect]] = {id_: [] for id_ in entries[:_MOST]}
    ends = {id_: search.ends(id_, set(ids)) for id_ in effects}
    # The last tables may have changed for another reason. Those before them are then tried.
    for _ in range(_MOST):
        for id_ in [id_ for id_, own in effects.items() if not own]:
            for end, between in next(ends[id_], ()):
                # They only add to the answer, so nothing that goes wrong here may take it away.
                with suppress(Exception):
                    effects[id_] += search.effects(id_, end, between)
    ranked = [sorted(effects.get(id_, ()), key=lambda each: -each.size)[:_MOST] for id_ in ids]
    columns = {
        "effects": [[each.text for each in own] for own in ranked],
        "explain_command": [own[0].command if own else None for own in ranked],
    }
    return replace(found, columns={**found.columns, **columns})


class _Search:
    def __init__(
        self,
        states: StatePair,
        judged: Mapping[int, Judged],
        replay: Replay,
        scans: tuple[Scan, Scan],
        options: Sequence[str],
    ) -> None:
        self._states, self._judged, self._replay, self._scans = states, judged, replay, scans
        self._options, self._models, self._rows = options, _MOST_MODELS, _MOST_ROWS

    def ends(self, entry: int, shown: set[int]) -> Iterator[list[tuple[int, set[int]]]]:
        """The last tables to which replay can follow an entry point, each with the models on the way.

        Then come the last of the other tables, and so on. Ties may reach all that is below them, so
        only the first try goes past them.
        """
        if self._tied - {entry}:
            farthest = next(self._ends(entry, shown, barriers=set()), [])
            if any(between & (self._tied - {entry}) for _, between in farthest):
                yield farthest
        yield from self._ends(entry, shown, barriers=self._tied)

    @cached_property
    def _tied(self) -> set[int]:
        return {id_ for id_, each in self._judged.items() if each.traits.replay and each.traits.replay.order}

    def _ends(self, entry: int, shown: set[int], barriers: set[int]) -> Iterator[list[tuple[int, set[int]]]]:
        states, ways, blocked = self._states, {entry: {entry}}, set[int]()
        for id_ in sorted(self._judged, key=lambda id_: states.component[id_]):
            inputs = set(states.inputs(id_).tolist()) - {id_}
            if id_ == entry or (inputs.isdisjoint(ways) and inputs.isdisjoint(blocked)):
                continue
            replayed = states.evidence.replays[id_]
            if (
                replayed
                and replayed.status is ReplayStatus.REPRODUCED
                and not (id_ in barriers or inputs & blocked)
            ):
                ways[id_] = {id_}.union(*(ways[each] for each in inputs if each in ways))
            else:
                blocked.add(id_)
        usable = [
            id_
            for id_ in ways
            if id_ in shown
            and states.status[id_] == Status.CHANGED
            and states.rows_after[id_] <= _MOST_END_ROWS
        ]
        # A source with nothing below it has no effect but its own rows, which are already shown.
        usable = [id_ for id_ in usable if id_ != entry or not self._is_source(entry)]
        usable.sort(key=lambda id_: (states.rows_after[id_] == 1, states.rows_after[id_]))
        while usable:
            inner = set().union(*(ways[id_] - {id_} for id_ in usable))
            last = [id_ for id_ in usable if id_ not in inner][:_MOST]
            yield [(id_, ways[id_]) for id_ in last]
            usable = [id_ for id_ in usable if id_ not in last]

    def _is_source(self, id_: int) -> bool:
        return is_fed_from_outside(self._states, id_)

    def effects(self, entry: int, end: int, between: set[int]) -> Iterator[Effect]:
        before, after = self._scans
        replayed = None if self._is_source(entry) else self._states.evidence.replays[entry]
        blames = {blame.explanation for blame in replayed.blames} if replayed else set()
        if not self._is_source(entry) and not blames - {Explanation.HISTORY_REWRITTEN}:
            return
        known = Allowances(refreshed={entry} if Explanation.ROWS_MISSED in blames else set())
        chain = Chain(self._replay.sandbox, self._replay.parser, self._scans, end, known, between)
        if known.opaque or len(chain.steps) > self._models or chain.row_count > self._rows:
            return
        self._models, self._rows = self._models - len(chain.steps), self._rows - chain.row_count
        stored = after.input(end).side.schema
        record = after.snapshot.record(end)
        names = [name for name in stored.names if name not in map(after.name, record.volatile_ids)]
        if tied := self._tied & between - {entry}:
            names = chain.beyond_ties(tied, names)
            if not names or not set(after.key(end)) <= set(names):
                return
        labels, measures = _labels_and_measures(stored, names, after.key(end))
        if self._is_source(entry):
            measures = self._made_from_fault(entry, end, measures) or measures
        query = f"SELECT {', '.join(map(quote_name, [*labels, *measures])) or 1} FROM {TABLE}"
        if self._is_source(entry):
            # Its old rows may hold what the models read under other names.
            chain.leaves[entry] = before.input(entry), after.input(entry)
        needed = chain.needed(query)
        world = World({id_: narrowed(table, needed) for id_, (_, table) in chain.leaves.items()})
        if self._is_source(entry):
            changes = Changes(*chain.leaves[entry], after.key(entry), needed)
            if changes.diff is None and self._is_partly_routine(entry, changes):
                return
            back = breaking_changes(self._states, entry, changes)
            actual, other = (
                world.with_table(entry, changes.table(each)) for each in (np.zeros_like(back), back)
            )
        else:
            actual = world.with_table(entry, after.input(entry))
            other = replace(world, old_sql={entry} if Explanation.LOGIC_CHANGED in blames else ())
        old, new = (chain.rows(query, each) for each in (other, actual))
        name = self._states.directory.short_name(end)
        found = [self._largest(name, old, new, labels, measure) for measure in measures]
        yield from filter(None, found)
        if not any(found) and (gained := new.row_count - old.row_count):
            text = f"{name} {figure(gained, signed=True)} row{'s' * (abs(gained) > 1)}"
            yield Effect(abs(gained), text, self._command(name, []))

    def _made_from_fault(self, entry: int, end: int, measures: Sequence[str]) -> list[str]:
        """New rows with one unusual column also add to a count of rows, which is not their fault."""
        states = self._states
        faulty = np.concatenate([part.ids for part in self._judged[entry].leading])
        reached = reach(*states.index.forward.along(), faulty)
        columns = states.children(end, NodeKind.COLUMN)
        names = set(states.nodes.names(columns[reached.take(columns)]).to_pylist())
        return [name for name in measures if name in names]

    def _is_partly_routine(self, entry: int, changes: Changes) -> bool:
        """Whether to put back the whole table would undo routine rows, or a column that was only added."""
        judgement = self._states.evidence.baselines[entry]
        if not judgement or not judgement.anomalies:
            return False
        widened = set(changes.old.side.schema.names) < set(changes.new.side.schema.names)
        return judgement.sets_rows_apart or (widened and changes.reshaped)

    def _largest(self, name: str, old: Side, new: Side, labels: Sequence[str], measure: str) -> Effect | None:
        """The cell of one column that moved most. A new day is set against the days before it."""
        value, kept = f"CAST({quote_name(measure)} AS DOUBLE)", "".join(f"{quote_name(n)}, " for n in labels)
        groups = kept.removesuffix(", ") or "()"
        dated = len(labels) == 1 and pa.types.is_date(new.schema.field(labels[0]).type)
        recent = f"OVER (ORDER BY {groups} ROWS BETWEEN {_USUAL_DAYS} PRECEDING AND 1 PRECEDING)"
        usual = f"median(sum(pipewhy_old)) {recent}" if dated else "0"
        query = f"""SELECT *, count(*) OVER () AS pipewhy_cells FROM (
            SELECT {kept} sum(pipewhy_new - pipewhy_old) AS pipewhy_change,
                sum(abs(pipewhy_new)) AS pipewhy_size,
                CASE WHEN sum(pipewhy_old) = 0 AND isfinite({usual}) THEN {usual} ELSE 0 END AS pipewhy_usual
            FROM (SELECT {kept} coalesce({value}, 0) AS pipewhy_old, 0 AS pipewhy_new FROM old
                UNION ALL SELECT {kept} 0, coalesce({value}, 0) FROM new) GROUP BY {groups})
            WHERE isfinite(pipewhy_change) AND abs(pipewhy_change) > 1e-9 * pipewhy_size + 1e-12
            ORDER BY abs(pipewhy_change) DESC, {kept} 1 LIMIT 1"""
        inputs = {Name(("old",)): Input(old), Name(("new",)): Input(new)}
        result = as_table(self._replay.sandbox.rows(Program(query, ()), inputs))
        if not result.num_rows:
            return None
        change, cells, others = (
            result[f"pipewhy_{each}"][0].as_py() for each in ("change", "cells", "usual")
        )
        cell = [result.column(at).chunk(0) for at in range(len(labels))]
        tests = list(map(self._test, labels, cell))
        if len(cell) == 1 and pa.types.is_temporal(cell[0].type) and not cell[0].null_count:
            place = f" on {texts(cell[0])[0]}"
        else:
            parts = (test.partition(" = ") for test in tests)
            brief = [column + sign + shortened(literal) for column, sign, literal in parts]
            place = f" where {' and '.join(brief)}" * bool(tests)
        if others:
            place += f", against about {figure(float(f'{others:.2g}'))} a day"
        more = f" ({counted(cells - 1, 'other row')} also moved)" * (cells > 1)
        node = f"{name}.{measure}"
        text = f"{node} {figure(change, signed=True)}{place}{more}"
        return Effect(abs(change - others), text, self._command(node, tests))

    def _test(self, label: str, value: pa.Array) -> str:
        plain = re.fullmatch(r"[A-Za-z_]\w*", label, re.ASCII) and label.lower() not in self._reserved
        name, [text] = label if plain else quote_name(label), texts(value)
        if text is None:
            return f"{name} IS NULL"
        bare = is_number(value.type) or pa.types.is_boolean(value.type)
        return f"{name} = {text if bare else quote_text(text)}"

    @cached_property
    def _reserved(self) -> set[Any]:
        query = "FROM duckdb_keywords() WHERE keyword_category NOT IN ('unreserved', 'column_name')"
        return set(as_table(self._replay.sandbox.rows(Program(query, ()), {}))["keyword_name"].to_pylist())

    def _command(self, node: str, tests: Sequence[str]) -> str:
        where = " AND ".join(tests)
        quoted = shlex.quote(where) if re.search(r'["$`\\!]', where) else f'"{where}"'
        options = [*["--where", quoted] * bool(tests), *self._options]
        name = shlex.quote(node)
        return " ".join(
            ["pipewhy explain", *([*options, "--", name] if node.startswith("-") else [name, *options])]
        )


def _labels_and_measures(
    schema: pa.Schema, names: Sequence[str], key: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The columns that tell a table's rows apart, and the numbers in them."""
    types = {name: schema.field(name).type for name in names}
    measures = [
        name
        for name in names
        if is_number(types[name]) and name not in key and not _NAMES_A_THING.search(name)
    ]
    labels = [name for name in names if (name in key if key else name not in measures)]
    return [name for name in labels if _has_literals(types[name])], measures


def _has_literals(kind: pa.DataType) -> bool:
    kinds = pa.types
    plain = (
        kinds.is_string,
        kinds.is_large_string,
        kinds.is_string_view,
        kinds.is_dictionary,
        kinds.is_boolean,
    )
    others = (kinds.is_integer, kinds.is_decimal, kinds.is_date, kinds.is_timestamp, kinds.is_time)
    return isinstance(kind, pa.UuidType) or any(test(kind) for test in (*plain, *others))
