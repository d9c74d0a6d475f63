"""The OpenLineage facets that the ledger keeps whole, as an export may pass them on.

That is the newest of each name, on its dataset, or on the dataset's job if it was a job's or a run's. The
payload's digest does not cover them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.identity.lookup import Identities
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.shared_rows import number
from pipewhy_arrow.schema.declare import I64
from pipewhy_arrow.schema.ledger_codes import DatasetRole
from pipewhy_arrow.schema.tables.ledger_assertions import EVENT_DATASETS, EVENTS, FACETS


@dataclass(frozen=True)
class Facet:
    """A facet of a dataset or, if ``of_job``, of the job or the run that made it. ``content`` is JSON."""

    namespace: str
    dataset: str
    of_job: bool
    name: str
    content: str


def newest_facets(ledger: Ledger, shown: Mask, telling: Callable[[pa.Array], Mask]) -> list[Facet]:
    """The newest of each name, for the datasets that are ``shown``, a mask by artifact ID.

    A job's go only if all of its event's datasets are shown. None goes whose text is ``telling``.
    """
    if not ledger.table(FACETS).num_rows:
        return []
    mentions, events, facets = ledger.table(EVENT_DATASETS), ledger.table(EVENTS), ledger.read(FACETS)
    places, firsts = number([mentions["namespace_id"], mentions["name_id"]], len(mentions))
    named, known = ledger.read(EVENT_DATASETS, firsts), Identities(ledger).by_pair
    pairs = list(zip(named["namespace"].to_pylist(), named["name"].to_pylist(), strict=True))
    ids = [known[pair].artifact_id if pair in known else None for pair in pairs]
    may_go = np.array([id_ is not None and shown[id_] for id_ in ids], np.bool_).take(places)

    times = events["event_at"].cast(I64).fill_null(0).to_numpy()
    events = events.select(["mention_ids", "facet_ids"]).take(np.argsort(times, kind="stable"))
    event, mention = _items(events["mention_ids"])
    whole = np.bincount(event[~may_go.take(mention)], minlength=len(events)) == 0
    is_output = np.asarray(pc.equal(mentions["role"], DatasetRole.OUTPUT.value))
    made = whole.take(event) & is_output.take(mention)
    own = mention[may_go.take(mention)]

    found = []
    for of_job, owners, lists in (
        (False, own, mentions["facet_ids"].take(own)),
        (True, mention[made], events["facet_ids"].take(event[made])),
    ):
        rows, facet_ids = (values[::-1] for values in _items(lists))
        datasets = places.take(owners.take(rows))
        _, newest = number([pa.array(datasets), ledger.table(FACETS)["name_id"].take(facet_ids)], len(rows))
        chosen = facets.take(facet_ids.take(newest))
        silent = ~telling(chosen["content"]) & ~telling(chosen["name"])
        found += [
            Facet(pairs[at][0], pairs[at][1], of_job, row["name"], row["content"])
            for at, row in zip(
                datasets.take(newest)[silent].tolist(), chosen.filter(silent).to_pylist(), strict=True
            )
        ]
    return found


def _items(lists: pa.Array) -> tuple[Positions, Positions]:
    """The row and the value of each item."""
    rows, values = pc.list_parent_indices(lists).to_numpy(), lists.flatten().to_numpy()
    return rows.astype(np.int64), values.astype(np.int64)
