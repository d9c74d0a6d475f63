from pathlib import Path

import pytest

from pipewhy_arrow.ledger.identity.resolve import Resolver, Scanned
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind

NAMES = ["prod.shop.main.Orders", "dev.shop.main.Orders", "prod.shop.main.items", "events"]


def scanned(draft, names):
    ids = bind(
        draft, NodeKind.DATASET, BindingScheme.SCANNED, draft.intern(names), draft.intern(["x"] * len(names))
    )
    return [
        Scanned(id_, name, "x", Path("/lake", name)) for id_, name in zip(ids.tolist(), names, strict=True)
    ]


@pytest.mark.parametrize(
    ("reference", "prefix", "name", "known"),
    [
        (Reference("ITEMS"), None, "prod.shop.main.items", True),
        (Reference("ITEMS", exact_case=True), None, "ITEMS", False),
        (Reference("shop.main.orders"), "dev", "dev.shop.main.Orders", True),
        (Reference("shop.main.orders"), None, "shop.main.orders", False),
        (Reference("x", location=Path("/lake/events/*.parquet")), None, "events", True),
        (Reference("elsewhere/events", location=Path("/elsewhere/events")), None, "elsewhere/events", False),
    ],
)
def test_resolve(reference, prefix, name, known):
    draft = Draft(Ledger())
    found = Resolver(draft, scanned(draft, NAMES)).resolve([reference], prefix)[reference]
    assert (Nodes(draft).name(found.artifact_id), found.known) == (name, known)


def test_a_scan_takes_over_the_node_that_lineage_named():
    draft = Draft(Ledger())
    (named,) = Resolver(draft, []).resolve([Reference("shop.main.later")]).values()
    assert scanned(draft, ["other", "shop.main.later"])[1].artifact_id == named.artifact_id
