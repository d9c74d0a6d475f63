"""Any sequence of ledger commands agrees with a plain-Python model, now and as of every earlier step."""

import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.ledger import read_ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.errors import RuleError
from tests.ledger.past import project_as_of

PAIRS = st.sampled_from([(one, other) for one in "abcd" for other in "abcd" if one != other])


class Model:
    """Assertions as ``[source, target, state]`` and stitches as ``[node, other, holds]``, each by its ID."""

    def __init__(self):
        self.assertions, self.stitches = [], []

    def in_state(self, *wanted):
        return [id_ for id_, (_, _, state) in enumerate(self.assertions) if state in wanted]

    def states(self):
        return [state for _, _, state in self.assertions]

    def names(self):
        return sorted({name for *ends, _ in self.assertions for name in ends})

    def canonical(self, name):
        links = [(one, other) for one, other, holds in self.stitches if holds]
        group = {name}
        for _ in links:
            group |= {end for link in links if group & set(link) for end in link}
        return next((other for _, other in reversed(links) if other in group), name)

    def is_buried(self, pair):
        """A stitch does not make it another dependency."""
        buried = (self.assertions[id_][:2] for id_ in self.in_state("TOMBSTONED"))
        return [*map(self.canonical, pair)] in ([*map(self.canonical, ends)] for ends in buried)

    def edges(self):
        held = (self.assertions[id_] for id_ in self.in_state("ASSERTED"))
        return sorted({(self.canonical(source), self.canonical(target)) for source, target, _ in held})


class LedgerMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.root = self.folder / "0"
        self.root.mkdir()
        (self.root / "pipewhy.toml").touch()
        self.workspace, self.model, self.past = Workspace(self.root), Model(), []

    def teardown(self):
        shutil.rmtree(self.folder)

    def pick(self, data, *wanted):
        return data.draw(st.sampled_from(self.model.in_state(*wanted)))

    @initialize()
    def start(self):
        for pair in ("ab", "cd"):
            self.state(tuple(pair))

    @rule(pair=PAIRS)
    def state(self, pair):
        if self.model.is_buried(pair):
            with pytest.raises(RuleError, match="tombstone"):
                self.workspace.lineage_assert(*pair)
            return
        self.workspace.lineage_assert(*pair)
        if [*pair, "ASSERTED"] not in self.model.assertions:
            self.model.assertions.append([*pair, "ASSERTED"])

    @precondition(lambda self: self.model.in_state("ASSERTED"))
    @rule(data=st.data(), pair=PAIRS)
    def supersede(self, data, pair):
        id_ = self.pick(data, "ASSERTED")
        if [*pair, "ASSERTED"] not in self.model.assertions and not self.model.is_buried(pair):
            self.workspace.lineage_supersede(id_, *pair, reason="wrong ends", agent="steward")
            self.model.assertions[id_][2] = "SUPERSEDED"
            self.model.assertions.append([*pair, "ASSERTED"])

    @precondition(lambda self: self.model.in_state("TOMBSTONED"))
    @rule(data=st.data(), pair=PAIRS)
    def supersede_a_tombstone(self, data, pair):
        with pytest.raises(RuleError):
            self.workspace.lineage_supersede(
                self.pick(data, "TOMBSTONED"), *pair, reason="late", agent="steward"
            )

    @precondition(lambda self: self.model.in_state("ASSERTED"))
    @rule(data=st.data())
    def retract(self, data):
        id_ = self.pick(data, "ASSERTED")
        self.workspace.lineage_retract(id_, reason="never so", agent="steward")
        self.model.assertions[id_][2] = "RETRACTED"

    @precondition(lambda self: self.model.in_state("ASSERTED", "SUPERSEDED", "RETRACTED"))
    @rule(data=st.data())
    def dispose(self, data):
        id_ = self.pick(data, "ASSERTED", "SUPERSEDED", "RETRACTED")
        self.workspace.lineage_dispose(assertions=[id_], reason="expired", role="steward")
        self.model.assertions[id_][2] = "TOMBSTONED"

    @rule(pair=PAIRS)
    def stitch(self, pair):
        self.workspace.lineage_stitch(*pair)
        if not any(holds and {one, other} == set(pair) for one, other, holds in self.model.stitches):
            self.model.stitches.append([*pair, True])

    @precondition(lambda self: any(holds for *_, holds in self.model.stitches))
    @rule(data=st.data())
    def unstitch(self, data):
        model = self.model
        id_ = data.draw(st.sampled_from([id_ for id_, (*_, holds) in enumerate(model.stitches) if holds]))
        linked = {name for name in model.names() if any(model.canonical(name) in e for e in model.edges())}
        model.stitches[id_][2] = False
        orphans = {model.canonical(name) for name in linked} - {end for e in model.edges() for end in e}
        (row,) = self.workspace.lineage_unstitch(id_).batch.to_pylist()
        assert set(Nodes(read_ledger(self.root).ledger).names(row["orphan_ids"]).to_pylist()) == orphans

    @rule()
    def reopen_elsewhere(self):
        self.root = self.root.rename(self.folder / str(len(self.past)))
        self.workspace = Workspace(self.root)

    @invariant()
    def every_as_of_read_agrees(self):
        self.past.append((time.time_ns() // 1000, self.model.edges(), self.model.states()))
        ledger = read_ledger(self.root).ledger
        nodes = Nodes(ledger)
        for moment, edges, expected in self.past:
            graph = project_as_of(ledger, "test", moment).columns
            ends = (nodes.names(graph[end]).to_pylist() for end in ("source_id", "target_id"))
            assert sorted(zip(*ends, strict=True)) == edges
            then = ledger.as_of(ledger.position_at(moment))
            assert [AssertionState(state).name for state in states(then)] == expected


TestLedger = LedgerMachine.TestCase
TestLedger.settings = settings(
    max_examples=8, stateful_step_count=16, deadline=None, derandomize=True, phases=[Phase.generate]
)
