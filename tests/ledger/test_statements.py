import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.identity.resolve import Resolver
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.schema.declare import TEXT, TEXTS, TIME, U64
from tests.ledger.past import project_as_of

SCHEMA = pa.schema(
    {"source_id": U64, "target_id": U64, "valid_from": TIME, "valid_to": TIME, "run": TEXT, "agents": TEXTS}
)
NODE, MOMENT = st.integers(0, 2), st.none() | st.integers(0, 4)
STATEMENT = st.tuples(
    NODE, NODE, MOMENT, MOMENT, st.sampled_from([None, "r"]), st.sampled_from([(), ("a", "b")])
)


def three_nodes():
    draft = Draft(Ledger())
    Resolver(draft, []).resolve(map(Reference, "abc"))
    return draft


def pairs(graph):
    return sorted(zip(graph.columns["source_id"].tolist(), graph.columns["target_id"].tolist(), strict=True))


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(STATEMENT, max_size=6), max_size=4))
def test_every_as_of_graph_agrees_with_a_plain_model(batches):
    ledger, model = three_nodes(), {}
    for now, rows in enumerate(batches):
        ledger = Draft(ledger)
        batch = pa.RecordBatch.from_pylist(
            [dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA
        )
        taken = assert_statements(ledger, batch, "test", now * 1000)
        ledger.seal(now * 1000)
        for at, row in enumerate(rows):
            is_empty = None not in row[2:4] and row[2] >= row[3]
            assert (taken.refusals.refused[at], taken.added[at]) == (
                is_empty,
                not is_empty and row not in model,
            )
            if not is_empty:
                assert taken.assertion_ids[at] == model.setdefault(row, (len(model), now))[0]
    for at in range(5):
        assert pairs(project_as_of(ledger, "test", at)) == sorted(
            {
                (source, target)
                for (source, target, start, end, *_), (_, recorded) in model.items()
                if recorded <= at and (start or 0) <= at and (end is None or at < end)
            }
        )


def test_a_thousand_runs_of_one_mapping_are_one_edge():
    draft, runs = three_nodes(), [f"run-{number}" for number in range(1000)]
    columns = {"run": runs, "method": ["INFERRED", "OBSERVED"] * 500, "producer": ["spark"] * 1000}
    ends = {"source_id": pa.array([0] * 1000, U64), "target_id": pa.array([1] * 1000, U64)}
    assert_statements(draft, pa.record_batch(ends | columns), "events", 0)
    assert details(draft).select(list(columns)).to_pydict() == columns
    assert set(details(draft)["observed_at"].to_pylist()) == {None}
    graph = project(draft, "test", keep=np.array(details(draft)["confidence"].to_pylist()) == "HIGH")
    assert (graph.columns["edge_id"].tolist(), graph.columns["evidence_id"].tolist()) == ([0], [1])
