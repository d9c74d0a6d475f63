"""A registry that is stored in pages grows as one in memory does."""

import random

import pytest

from pipewhy_arrow.incidents import paged
from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.store.reader import join_pages, page_name
from tests.incidents.registries import EMPTY, POLICY, tables
from tests.lineage.timed import ranked

KINDS = ("registry_episodes", "registry_events", "registry_keys")


class Pages(dict):
    def __init__(self, registry):
        super().__init__(paged.derived_tables(registry))
        self |= {(kind, 0): table for kind, table in zip(KINDS, tables(registry), strict=True)}
        self.rows_read = 0

    def starts(self, kind):
        return sorted(start for own, start in self if own == kind)

    def read(self, kind, start):
        self.rows_read += len(self[kind, start]) * (kind in KINDS)
        return self[kind, start]


def observed(scan, artifacts, window):
    seen = dict.fromkeys(artifacts, (*window, "utc"))
    return incident_observations(ranked(seen, (str(scan), str(scan + 1))), POLICY)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(paged, "PAGE_ROWS", 5)


@pytest.mark.parametrize("seed", range(3))
def test_pages_agree_with_the_whole_registry(seed):
    chance, registry, pages = random.Random(seed), EMPTY, Pages(EMPTY)
    # Some windows are too wide to join an episode.
    windows = [(3 * scan, 3 * scan + chance.choice([0, 1, 1, 12])) for scan in range(40)]
    for step in range(40):
        # A scan may come late, or again with more or fewer changes.
        scan = chance.choice([step, step, chance.randint(0, step)])
        observations = observed(scan, chance.sample(range(6), chance.randint(0, 4)), windows[scan])
        update = registry.register(observations)
        registry = update.registry
        assigned, changed = paged.register_paged(pages, registry.to_json(), observations)
        pages |= changed
        assert {n: v.tolist() for n, v in assigned.items()} == {
            n: v.tolist() for n, v in update.columns.items()
        }
        joined = join_pages({page_name(*place): page for place, page in pages.items()})
        for (kind, _), table in Pages(registry).items():
            assert joined[kind].equals(table, check_metadata=True), kind
    assert all(len(pages.starts(kind)) > 2 for kind in KINDS)


def test_a_registration_reads_no_more_as_the_registry_grows():
    pages, reads = Pages(EMPTY), []
    for scan in range(40):
        pages.rows_read = 0
        pages |= paged.register_paged(pages, EMPTY.to_json(), observed(scan, range(3), (20 * scan,) * 2))[1]
        reads.append(pages.rows_read)
    assert max(reads[10:]) <= max(reads[:10])
