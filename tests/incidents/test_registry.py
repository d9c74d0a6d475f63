import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.contract_codes import IncidentFlags
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import read_metadata
from tests.incidents.naive import NaiveRegistry, keys_of
from tests.incidents.registries import EMPTY, POLICY, REGISTRY_ID, register, state, tables
from tests.lineage.timed import LAST, UNTIMED, ranked, timings
from tests.schema.frozen import assert_frozen, assert_table, limitation_codes

SEEN = st.dictionaries(st.sampled_from([0, 1, NULL_ID - 1]), timings(["utc"] * 6 + ["other", None]))


@given(st.sampled_from([1, 4, 10, LAST]), st.lists(SEEN, min_size=1, max_size=8), st.data())
def test_agrees_with_a_naive_list(window, scans, data):
    policy = IncidentPolicy(window, "utc")
    registry, naive = IncidentRegistry(REGISTRY_ID, policy), NaiveRegistry(policy)
    again = data.draw(st.lists(st.tuples(st.integers(0, len(scans) - 1), st.none() | SEEN), max_size=4))
    for scan, more in [*((scan, None) for scan in range(len(scans))), *again]:
        seen, trial = scans[scan] | (more or {}), copy.deepcopy(naive)
        try:
            expected = [trial.add(*keys) for keys in keys_of(policy, seen, (str(scan), str(scan + 1)))]
        except ValueError:
            with pytest.raises(InvalidInputError, match="was registered with"):
                register(registry, scan, seen)
        else:
            update = register(registry, scan, seen)
            assert [tuple(row.values())[1:] for row in update.batch.to_pylist()] == expected
            registry, naive = update.registry, trial
        if data.draw(st.booleans()):
            registry = IncidentRegistry.from_tables(*tables(registry))
        assert registry.episodes.to_pylist() == naive.episodes
        assert registry.events.to_pylist() == naive.events
        assert registry.keys["key"].to_pylist() == naive.keys
    assert state(IncidentRegistry.from_arrays(registry.export_arrays())) == state(registry)
    assert [registry.resolve_key(place) for place in range(len(naive.keys))] == naive.keys


STORY = [
    ((0, 0, "utc"), 0, 1),
    ((3, 9, "utc"), 0, 2),
    ((10, 10, "utc"), 1, 1),
    ((5, 5, "utc"), 2, 1 | 16),
    ((6, 6, "utc"), 3, 1 | 16),
    ((11, 21, "utc"), 4, 1 | 32),
    ((10, 30, "utc"), 5, 1 | 16 | 32),
    (UNTIMED, 6, 1 | 8),
    ((99, 99, "other"), 7, 1 | 8),
    ((12, 12, "utc"), 1, 2),
    ((18, 20, "utc"), 8, 1),
    ((19, 19, "utc"), 8, 2),
    ((LAST - 1, LAST - 1, "utc"), 9, 1),
    ((LAST, LAST, "utc"), 9, 2),
]


def test_each_outcome_and_its_repeat():
    registry, produced = EMPTY, 0
    for scan, (timing, episode, flags) in enumerate(STORY):
        update = register(registry, scan, {7: timing})
        assert list(update.batch.to_pylist()[0].values()) == [0, episode, scan, flags]
        registry = update.registry
    registry = IncidentRegistry.from_arrays(registry.export_arrays())
    for scan, (timing, episode, flags) in enumerate(STORY):
        update = register(registry, scan, {7: timing})
        assert list(update.batch.to_pylist()[0].values()) == [0, episode, scan, flags & ~3 | 4]
        assert ("EPISODE_LATE" in limitation_codes(update)) == bool(flags & 16)
        assert state(update.registry) == state(registry)
        produced |= flags | int(update.columns["flags"][0])
    assert registry.episode_columns["occurrence_count"].tolist() == [2, 2, 1, 1, 1, 1, 1, 1, 2, 2]
    assert {flag.name: flag.value for flag in IncidentFlags(produced)} == {
        "NEW_EPISODE": 1,
        "RECURRENCE": 2,
        "REPEATED": 4,
        "TIME_UNKNOWN": 8,
        "LATE": 16,
        "WINDOW_AMBIGUOUS": 32,
    }


def test_other_evidence_recurs_and_another_context_does_not():
    seen = {7: (0, 0, "utc")}
    first = register(EMPTY, 1, seen).registry
    assert register(first, 1, seen, edges=[(7, 8, 0)], checked=[0]).columns["flags"].tolist() == [2]
    assert register(first, 1, seen, profile_id="logical").columns["flags"].tolist() == [1]


def test_an_earlier_registry_outlives_its_successors_and_their_errors():
    first = register(EMPTY, 1, {7: (0, 0, "utc")}).registry
    before = state(first)
    assert register(first, 2, {7: (50, 50, "utc")}).columns["incident_id"].tolist() == [1]
    with pytest.raises(InvalidInputError, match=r'row 1 has timing .*"0","1".* registered with .*"0","0"'):
        register(first, 1, {7: (0, 1, "utc"), 3: (0, 0, "utc")})
    with pytest.raises(InvalidInputError, match="recurrence_window_ns=11"):
        first.register(incident_observations(ranked({}), IncidentPolicy(11, "utc")))
    assert register(first, 2, {7: (5, 5, "utc")}).columns["flags"].tolist() == [2]
    assert state(first) == before
    assert len(EMPTY.events) == 0


def test_tables_are_frozen_and_say_whose_they_are():
    update = register(EMPTY, 1, {7: UNTIMED})
    assert_table(
        update, **dict.fromkeys(["candidate_index", "incident_id", "observation_index", "flags"], "uint64")
    )
    assert_frozen(*update.registry.export_arrays().values())
    identity = {"registry": {"schema_version": "1.0", "registry_id": REGISTRY_ID, **POLICY.to_json()}}
    assert update.metadata.context == update.observations.metadata.context | identity
    for kind, batch in zip(("episodes", "events", "keys"), tables(update.registry), strict=True):
        metadata = read_metadata(batch.schema)
        assert (metadata.kind, metadata.context) == (f"registry_{kind}", identity)
        assert "EPISODE_TIME_UNKNOWN" in limitation_codes(metadata)


@pytest.mark.parametrize("registry_id", ["", "a" * 31, "A" * 32, "a" * 32 + "\n", 7])
def test_a_registry_id_is_32_hex_digits(registry_id):
    with pytest.raises(InvalidInputError, match="registry_id"):
        IncidentRegistry(registry_id, POLICY)
