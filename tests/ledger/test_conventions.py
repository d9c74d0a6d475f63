"""Names that conventions join, in every order."""

from itertools import permutations
from pathlib import Path

import pytest

from pipewhy_arrow.ledger.identity.conventions import join_datasets
from pipewhy_arrow.ledger.identity.places import record_places
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.report import unstitch
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import bind
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.schema.codes import BindingScheme, NodeKind

TABLE = "shop.main.t"
SEEN = {
    "scan": (TABLE, "/srv/dev/shop.duckdb"),
    "scan2": (f"prod.{TABLE}", "/srv/prod/shop.duckdb"),
    "dbt": Reference(TABLE, master=MasterId("dbt", "shop.main", "model.shop.t")),
    "relative": Reference(TABLE, namespace="duckdb://shop.duckdb"),
    "absolute": Reference("MAIN.T", namespace="duckdb:///srv/dev/shop.duckdb"),
    "above": Reference(TABLE, namespace="duckdb://../prod/shop.duckdb"),
    "pg": Reference(TABLE, namespace="postgres://db:5432"),
    "pg_short": Reference(TABLE, namespace="postgresql://db"),
    "pg_other": Reference(TABLE, namespace="postgres://other"),
}


def see(draft, key):
    if isinstance(SEEN[key], Reference):
        return resolve_references(draft, [SEEN[key]], 1)[0].artifact_id
    name, path = SEEN[key]
    names, namespaces = draft.intern([name]), draft.intern(["duckdb"])
    (id_,) = bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, names, namespaces).tolist()
    record_places(draft, {id_: Path(path)})
    join_datasets(draft, 1)
    return id_


@pytest.mark.parametrize(
    "groups",
    [
        "scan dbt relative absolute",
        "scan | scan2 above | relative",
        "dbt pg pg_short",
        "dbt | pg | pg_other",
        "scan dbt | pg pg_short",
    ],
)
def test_the_order_does_not_matter(groups):
    expected = {frozenset(group.split()) for group in groups.split("|")}
    for order in permutations(groups.replace("|", "").split()):
        draft = Draft(Ledger())
        ids = {key: see(draft, key) for key in order}
        homes = {key: canonical_ids(draft)[id_] for key, id_ in ids.items()}
        found = {frozenset(key for key in ids if homes[key] == home) for home in homes.values()}
        assert found == expected, order


def test_what_a_person_unstitched_stays_apart():
    draft = Draft(Ledger())
    ids = [see(draft, "scan"), see(draft, "relative")]
    unstitch(draft, 0, "Another machine's file.", 2)
    see(draft, "scan")
    assert canonical_ids(draft).take(ids).tolist() == ids
