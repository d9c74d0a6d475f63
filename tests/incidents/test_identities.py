import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from tests.incidents.naive import keys_of
from tests.incidents.registries import POLICY, REGISTRY_ID, state
from tests.lineage.graphs import graphs
from tests.lineage.timed import LAST, UNTIMED, ranked, timings
from tests.schema.frozen import assert_frozen, assert_table

PIECES = [
    '"',
    "\\",
    ",",
    "]",
    ",[[",
    "[]]",
    'ordered"],',
    "é",
    "🙂",
    "\u2028",
    "\x7f",
    "DIRECT_CONTENT_CHANGE",
]
NAMES = st.lists(st.sampled_from(PIECES) | st.characters(max_codepoint=32), min_size=1, max_size=4)
NAMES = NAMES.map("".join).filter(str.strip)
KINDS = ("group_key_id", "observation_key_id", "timing_key_id")


@given(graphs(), st.data())
def test_keys_are_those_of_json_dumps_and_load_again(graph, data):
    ids, edges = graph
    policy = IncidentPolicy(data.draw(st.sampled_from([1, LAST])), data.draw(NAMES))
    seen = data.draw(st.dictionaries(st.sampled_from(ids), timings([policy.clock_domain, "other", None])))
    options = {name: data.draw(NAMES) for name in ("namespace", "scope", "version")} | {
        "profile_id": data.draw(st.sampled_from(["strict", "logical"])),
        "mode": data.draw(st.sampled_from(["ordered", "unordered"])),
        "snapshots": data.draw(st.tuples(NAMES, NAMES)),
        "edges": edges,
        "checked": data.draw(st.permutations(range(len(edges))))[:6],
    }
    clocks = data.draw(st.permutations([policy.clock_domain, "other"]))
    result = incident_observations(ranked(seen, clocks=clocks, **options), policy)
    found = [tuple(result.resolve_key(row[kind]) for kind in KINDS) for row in result.batch.to_pylist()]
    assert found == list(keys_of(policy, seen, **options))
    registry = IncidentRegistry(REGISTRY_ID, policy).register(result).registry
    assert state(IncidentRegistry.from_arrays(registry.export_arrays())) == state(registry)


def test_the_stored_form_of_each_key():
    ranking = ranked({7: (0, LAST, "utc")}, edges=[(7, 7, 1)], checked=[0], namespace="café")
    keys = incident_observations(ranking, POLICY).keys
    group = (
        '["anchored-window-v1","10","utc","café","all","7","DIRECT_CONTENT_CHANGE",'
        '"pipewhy-sum64-v1","strict","arrow-values-v1","unordered"]'
    )
    edge = '"18446744073709551614","7","7","70","80"'
    ranges = zip(keys.offsets, keys.lengths, strict=True)
    assert [keys.payload[start : start + length].tobytes().decode() for start, length in ranges] == [
        group,
        f'["observed-divergence-v1",{group},"1","2","0","18446744073709551565","v1",[[{edge},0],[{edge},1]]]',
        '["observation-window-v1",1,"utc","0","18446744073709551615"]',
    ]
    assert_frozen(keys.payload, keys.offsets, keys.lengths)


def test_only_a_short_window_on_the_policys_clock_can_merge():
    windows = [(0, 9, "utc"), (0, 10, "utc"), (0, 0, "other"), (0, 0, None), UNTIMED]
    result = incident_observations(ranked(dict(enumerate(windows))), POLICY)
    names = ["candidate_index", *KINDS, "started_at_ns", "finished_at_ns", "time_valid"]
    assert_table(result, **dict.fromkeys([*names, "clock_compatible", "mergeable"], "uint64"))
    assert result.columns["clock_compatible"].tolist() == [1, 1, 0, 0, 0]
    assert result.columns["mergeable"].tolist() == [1, 0, 0, 0, 0]
    assert result.metadata.context == result.ranking.metadata.context | {"policy": POLICY.to_json()}
    with pytest.raises(NotFoundError, match="no key 15"):
        result.resolve_key(15)


@pytest.mark.parametrize("window", [0, -1, 2**64, 1.0, True, "24h"])
def test_a_policy_needs_a_positive_uint64(window):
    with pytest.raises(InvalidInputError, match="recurrence_window_ns"):
        IncidentPolicy(window, "utc")


def test_a_policy_needs_a_clock():
    with pytest.raises(InvalidInputError, match="clock_domain"):
        IncidentPolicy(1, "")
