import pytest

from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.schema.errors import RuleError


def nodes_of(draft, *references):
    found = [resolution.artifact_id for resolution in resolve_references(draft, references, 0)]
    return canonical_ids(draft).take(found).tolist()


def test_one_name_in_two_namespaces_is_two_nodes_until_a_symlink_joins_them():
    draft = Draft(Ledger())
    here, there = Reference("orders", namespace="pg://a"), Reference("orders", namespace="pg://b")
    assert len(set(nodes_of(draft, here, there))) == 2
    nodes_of(draft, Reference("orders", namespace="pg://a", aliases=(("pg://b", "orders"),)))
    assert len(set(nodes_of(draft, here, there))) == 1


def test_a_master_id_comes_before_a_name():
    draft = Draft(Ledger())
    prod, dev = MasterId("catalog", "prod", "7"), MasterId("catalog", "dev", "7")
    (first,) = nodes_of(draft, Reference("a", master=prod, namespace="n"))
    (moved,) = resolve_references(draft, [Reference("b", master=prod, namespace="m")], 0)
    assert (moved.artifact_id, moved.rule) == (first, "MASTER_ID")
    assert nodes_of(draft, Reference("b", namespace="m")) == [first]
    assert nodes_of(draft, Reference("a", master=dev, namespace="n")) != [first]


def test_ten_thousand_datasets_resolve_at_once_and_again_add_nothing():
    references = [
        Reference(f"t{n // 2}", namespace=f"ns{n % 2}", column="c", aliases=(("s3://lake", f"p{n}"),))
        for n in range(10_000)
    ]
    draft = Draft(Ledger())
    ids = nodes_of(draft, *references)
    again = Draft(draft)
    assert len(set(ids)) == 10_000
    assert nodes_of(again, *references) == ids
    assert again.added() == {}


def test_an_empty_name_is_refused():
    with pytest.raises(RuleError, match="identity"):
        resolve_references(Draft(Ledger()), [Reference(" ")], 0)
