"""An as-of graph from a ledger of a million assertions, in CPU time."""

import statistics
import time

import numpy as np
import pyarrow as pa

from pipewhy_arrow import LineageGraph, LineageIndex
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import bind
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.ledger.states import transition
from pipewhy_arrow.schema.codes import AssertionState, BindingScheme, NodeKind
from pipewhy_arrow.schema.declare import TIME
from tests.bench.measure import row
from tests.ledger.past import project_as_of

AS_OF = 15


def ledger_of(count):
    """A tenth of the assertions have ended and a twentieth are retracted; more are, after ``AS_OF``."""
    random, nodes = np.random.default_rng(5), count // 5
    draft = Draft(Ledger())
    names = draft.intern(pa.array(np.arange(nodes)).cast(pa.string()))
    bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, names, np.zeros(nodes, np.uint64))
    statements = {
        **{end: random.integers(0, nodes, count, np.uint64) for end in ("source_id", "target_id")},
        "valid_to": pa.array(np.full(count, 12), TIME, mask=random.random(count) > 0.1),
        "run": pa.array(np.arange(count) // 10).cast(pa.string()),
    }
    started = time.process_time()
    made = assert_statements(draft, pa.record_batch(statements), "bench", 10_000).assertion_ids
    print(f"asserting {count:,} statements of {count // 10:,} runs: {time.process_time() - started:.2f} s")
    for at_ns in (10_000, 20_000):
        transition(draft, random.choice(made, count // 20), AssertionState.RETRACTED, "bench", "wrong")
        draft.seal(at_ns)
        draft = Draft(draft)
    return draft


def main():
    small, large = ledger_of(100_000), ledger_of(1_000_000)
    graph = project_as_of(large, "bench", AS_OF)
    parts = graph.context, graph.artifact_ids, graph.edges, graph.evidence_ids
    rivals = {
        "small": lambda: project_as_of(small, "bench", AS_OF),
        "large": lambda: project_as_of(large, "bench", AS_OF),
        "index": lambda: LineageIndex(LineageGraph(*parts)),
    }
    times = {name: [] for name in rivals}
    for _ in range(10):
        for name, run in rivals.items():
            started = time.process_time()
            run()
            times[name].append(time.process_time() - started)
    seconds = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    work = "as-of graph from 1M assertions"
    row(work, seconds["large"], "from 100,000", seconds["small"], 12)
    row(work, seconds["large"], "a LineageIndex from the same edges", seconds["index"], 3)
