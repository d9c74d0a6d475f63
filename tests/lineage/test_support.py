from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.capture.observe import observe
from pipewhy_arrow.lineage.candidates import divergence_candidates
from pipewhy_arrow.lineage.checks import checks_batch
from pipewhy_arrow.lineage.copy_check import check_copy
from pipewhy_arrow.lineage.transform_check import check_transform
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.lineage import CHECKS
from tests.capture.observed import data_context, observed, row
from tests.lineage.checked import CENTS, DOLLARS, EDGE, RULE, evidence, one_edge
from tests.lineage.graphs import graphs, index_of
from tests.lineage.histories import captures, histories
from tests.schema.frozen import assert_frozen, limitation_codes

INDEX = index_of([1, 2], [(1, 2, 0), (2, 2, 0)])
BEFORE, AFTER = observed(row(1), row(2), snapshot_id="1"), observed(row(1), row(2, fingerprint=1))
FIRST, SECOND = (check_copy(INDEX.graph, AFTER, edge, evidence()) for edge in (EDGE, EDGE - 1))
INCOMING = {"FAIL": 1, "PASS": 2, "UNKNOWN": 4, "INCOMPARABLE": 8}


@given(graphs(), st.data())
def test_support_counts_and_flags_agree_with_lists(case, data):
    ids, edges = case
    index = index_of(ids, edges)
    before, after, _ = captures(data.draw(histories(ids)))
    chosen = data.draw(st.permutations(range(len(edges))))[data.draw(st.integers(0, 3)) :]
    checks = [check_copy(index.graph, after, EDGE - place, evidence()) for place in chosen]
    found = divergence_candidates(index, before, after, iter(checks))
    links = []
    for candidate, got in enumerate(found.batch.to_pylist()):
        artifact = got["artifact_id"]
        ends = [(i, end) for i, place in enumerate(chosen) for end in (0, 1) if edges[place][end] == artifact]
        links += [(candidate, *end) for end in ends]
        outgoing, incoming = ([checks[i].status.name for i, end in ends if end == side] for side in (0, 1))
        unchecked = sum(target == artifact for _, target, _ in edges) > len(incoming)
        flags = sum(INCOMING[name] for name in set(incoming)) + 16 * ("FAIL" in outgoing)
        flags += 32 * (not incoming) + 64 * (artifact not in ids) + 256 * unchecked
        assert list(got.values())[3:] == [
            len(incoming),
            incoming.count("FAIL"),
            outgoing.count("FAIL"),
            flags,
        ]
    assert [tuple(link.values()) for link in found.support.to_pylist()] == links
    assert found.checks == tuple(checks)


def test_every_status_of_an_incoming_check_sets_its_flag():
    index = index_of([1, 2], [(1, 2, 0), (2, 2, 0), (1, 2, 0), (1, 2, 2), (1, 2, 0)])
    given_evidence = [evidence(), evidence(), None, evidence()]
    checks = [check_copy(index.graph, AFTER, EDGE - place, each) for place, each in enumerate(given_evidence)]
    found = divergence_candidates(index, BEFORE, AFTER, checks)
    assert found.columns["flags"].tolist() == [1 + 2 + 4 + 8 + 256]
    assert found.support.to_pydict() == {
        "candidate_index": [0] * 5,
        "check_index": [0, 1, 1, 2, 3],
        "endpoint": [1, 0, 1, 1, 1],
    }
    assert_frozen(*found.support_columns.values())


def test_an_edit_between_a_copy_and_a_transform_fails_both():
    index = index_of([1, 2, 3], [(1, 2, 0), (2, 3, 1)])
    before = observe(data_context(snapshot_id="1"), {1: CENTS, 2: CENTS, 3: DOLLARS})
    edited = CENTS.set_column(1, "amount", [[251, -7]])
    after = observe(data_context(), {1: CENTS, 2: edited, 3: DOLLARS}, retain=True)
    ends = {"source": after.records[2], "target": after.records[3]}
    checks = [
        check_copy(index.graph, after.observations, EDGE, evidence()),
        check_transform(index.graph, after.observations, EDGE - 1, rule=RULE, evidence=evidence(), **ends),
    ]
    found = divergence_candidates(index, before.observations, after.observations, checks)
    assert (found.columns["artifact_id"].tolist(), found.columns["flags"].tolist()) == ([2], [1 + 16])
    assert found.checks_batch == checks_batch(checks)
    CHECKS.validate(found.checks_batch)
    assert found.checks_batch["target_retained"].to_pylist() == [None, "MATCH"]
    for kind, batch in [
        ("candidates", found.batch),
        ("support", found.support),
        ("checks", found.checks_batch),
    ]:
        metadata = read_metadata(batch.schema)
        assert metadata.kind == kind
        assert {"graph", "before", "after", "comparison"} <= set(metadata.context)
        assert [check["changed_endpoints"] for check in metadata.context["checks"]] == [
            ["TARGET"],
            ["SOURCE"],
        ]
        assert {"EVIDENCE_DECLARED", "CAUSE_NOT_SHOWN"} <= limitation_codes(metadata)


@pytest.mark.parametrize(
    ("second", "named"),
    [
        (FIRST, "duplicate ID .* rows 0 and 1"),
        (None, r"checks\[1\] is a NoneType"),
        (check_copy(INDEX.graph, BEFORE, EDGE - 1), r"checks\[1\].data_context.snapshot_id"),
        (
            check_copy(one_edge(0, source_version="v2"), AFTER, EDGE),
            r"checks\[1\].graph_context.source_version",
        ),
        *(
            (replace(SECOND, **{name: 5}), rf"checks\[1\].{name} is 5")
            for name in vars(SECOND)
            if name.endswith(("_id", "_ns"))
        ),
    ],
)
def test_a_check_of_something_else_is_named(second, named):
    with pytest.raises(InvalidInputError, match=named):
        divergence_candidates(INDEX, BEFORE, AFTER, [FIRST, second])


def test_a_table_of_checks_has_one_context_and_says_when_it_lists_only_some():
    assert checks_batch([]).num_rows == 0
    with pytest.raises(InvalidInputError, match=r"checks\[1\].data_context"):
        checks_batch([FIRST, check_copy(INDEX.graph, BEFORE, EDGE)])
    metadata = read_metadata(checks_batch([FIRST] * 1001).schema)
    assert (metadata.context["check_count"], len(metadata.context["checks"])) == ("1001", 1000)
    assert "CHECKS_CUT" in limitation_codes(metadata)
