from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.ledger.assertions import record
from pipewhy_arrow.ledger.identity.resolve import Resolver
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Dependency, Payload, Reference
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.schema.codes import CaptureMethod

NAMES = st.sampled_from("abc")
IMPORTS = st.lists(
    st.tuples(st.sampled_from(["one", "two"]), st.lists(st.tuples(NAMES, NAMES), max_size=5)), max_size=6
)


def imported(ledger, origin, pairs):
    draft = Draft(ledger)
    edges = tuple(Dependency(Reference(source), Reference(target)) for source, target in pairs)
    resolved = Resolver(draft, []).resolve(end for edge in edges for end in (edge.source, edge.target))
    record(draft, Payload(origin, "test", CaptureMethod.DECLARED, (), edges), resolved, 0)
    return draft


def edge_ids(ledger):
    edges, nodes = project(ledger, "test").columns, Nodes(ledger)
    pairs = zip(
        nodes.names(edges["source_id"]).to_pylist(), nodes.names(edges["target_id"]).to_pylist(), strict=True
    )
    return list(zip(pairs, edges["edge_id"].tolist(), strict=True))


@given(IMPORTS)
def test_the_graph_is_what_the_origins_last_stated(imports):
    ledger, stated, history, ids = Ledger(), {}, {}, {}
    for origin, pairs in imports:
        ledger = imported(ledger, origin, pairs)
        stated[origin] = set(pairs)
        edges = history[ledger.position] = edge_ids(ledger)
        assert sorted(pair for pair, _ in edges) == sorted(set().union(*stated.values()))
        assert all(ids.setdefault(pair, edge_id) == edge_id for pair, edge_id in edges)
        assert imported(ledger, origin, pairs[::-1]).added() == {}
    assert {position: edge_ids(ledger.as_of(position)) for position in history} == history
