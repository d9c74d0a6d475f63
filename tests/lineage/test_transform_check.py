from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow.capture.observe import observe
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.contract_codes import CheckStatus, RowReason
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.capture.observed import data_context
from tests.lineage.checked import (
    CENTS,
    DOLLARS,
    INCOMPLETE,
    RULE,
    decimals,
    evidence,
    one_edge,
    transformed,
    verdict,
)
from tests.schema.frozen import assert_table, limitation_codes

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [(pa.decimal32, 9), (pa.decimal64, 18), (pa.decimal128, 38), (pa.decimal256, 76)]
FAILING = {"DIFFERENT", "DUPLICATE_KEY", "MISSING_SOURCE", "MISSING_TARGET"}
SEEN = observe(data_context(), {1: CENTS, 2: DOLLARS}, retain=True)


def rows_of(check):
    def side(index):
        return None if index == NULL_ID else index

    rows = check.batch.to_pylist()
    return [(side(r["source_index"]), side(r["target_index"]), RowReason(r["reason"]).name) for r in rows]


def naive_rows(source, target):
    """The rule on lists of (key, amount), with dollars as fractions."""
    unkeyed = [[row for row, (key, _) in enumerate(side) if key is None] for side in (source, target)]
    rows = []
    for key in sorted({key for key, _ in source + target} - {None}):
        left, right = ([row for row, pair in enumerate(side) if pair[0] == key] for side in (source, target))
        if len(left) > 1 or len(right) > 1:
            rows += [(row, None, "DUPLICATE_KEY") for row in left] + [
                (None, row, "DUPLICATE_KEY") for row in right
            ]
        elif not left:
            rows.append((None, right[0], "COUNTERPART_KEY_UNAVAILABLE" if unkeyed[0] else "MISSING_SOURCE"))
        elif not right:
            rows.append((left[0], None, "COUNTERPART_KEY_UNAVAILABLE" if unkeyed[1] else "MISSING_TARGET"))
        elif None in (amounts := (source[left[0]][1], target[right[0]][1])):
            rows.append((left[0], right[0], "AMOUNT_UNAVAILABLE"))
        else:
            rows.append((left[0], right[0], "MATCH" if amounts[0] == amounts[1] * 100 else "DIFFERENT"))
    rows += [(row, None, "KEY_UNAVAILABLE") for row in unkeyed[0]]
    return rows + [(None, row, "KEY_UNAVAILABLE") for row in unkeyed[1]]


def values_of(integer_type):
    limits = np.iinfo(integer_type)
    return st.sampled_from([0, 1, 100, limits.min, limits.max, -1 if limits.min else limits.max // 2 + 1])


@st.composite
def laid_out(draw, keys, amounts):
    columns = [keys, amounts]
    if draw(st.booleans()):
        columns = [
            pa.DictionaryArray.from_arrays(pa.array(range(len(each)), pa.int8()), each) for each in columns
        ]
    table, cut = pa.table(columns, names=["id", "amount"]), draw(st.integers(0, len(keys)))
    return pa.concat_tables([table[:cut], table[cut:]])


@settings(max_examples=200)
@given(st.data(), st.sampled_from(INTEGERS), st.sampled_from(INTEGERS))
def test_keys_agree_with_lists(data, left_type, right_type):
    source, target = (
        data.draw(st.lists(st.tuples(st.none() | values_of(name), st.sampled_from(amounts)), max_size=5))
        for name, amounts in [(left_type, [100, 200, None]), (right_type, [1, 1, None])]
    )
    cents = laid_out(pa.array([k for k, _ in source], left_type), pa.array([a for _, a in source], "int64"))
    dollars = laid_out(
        pa.array([k for k, _ in target], right_type), decimals([a for _, a in target], pa.decimal128(3, 0))
    )
    check = transformed(
        data.draw(cents), data.draw(dollars), mode=data.draw(st.sampled_from(["ordered", "unordered"]))
    )
    expected = naive_rows(source, target)
    assert rows_of(check) == expected
    statuses = [
        "FAIL" if reason in FAILING else "PASS" if reason == "MATCH" else "UNKNOWN" for *_, reason in expected
    ]
    assert [CheckStatus(code).name for code in check.columns["status"]] == statuses
    failed = "FAIL" in statuses or len(source) != len(target)
    assert check.status.name == ("FAIL" if failed else "UNKNOWN" if "UNKNOWN" in statuses else "PASS")


@settings(max_examples=200)
@given(
    st.data(), st.sampled_from(INTEGERS), st.sampled_from(DECIMALS), st.integers(-3, 6) | st.integers(-25, 85)
)
def test_amounts_agree_with_fractions(data, cents_type, decimal, scale):
    (decimal_type, digits), limits, unit = decimal, np.iinfo(cents_type), Fraction(10) ** -scale
    round_amounts = st.integers(0, len(str(limits.max)) - 1).map(lambda zeros: 10**zeros)
    amounts = data.draw(
        st.lists(
            values_of(cents_type) | st.integers(limits.min, limits.max) | round_amounts,
            min_size=1,
            max_size=6,
        )
    )
    pairs = []
    for cents in amounts:
        exact = int(Fraction(cents, 100) / unit)
        # The last ones are what arithmetic that overflows would take for equal.
        near = [exact, exact + 1, -exact, *(exact % 2**bits for bits in (32, 64, 128, 256)), exact + 2**64]
        pairs += [(cents, each) for each in [0, *near] if abs(each) < 10**digits]
    ids = list(range(len(pairs)))
    cents = laid_out(pa.array(ids), pa.array([c for c, _ in pairs], cents_type))
    dollars = laid_out(pa.array(ids), decimals([d for _, d in pairs], decimal_type(digits, scale)))
    expected = naive_rows(
        [(i, c) for i, (c, _) in enumerate(pairs)], [(i, d * unit) for i, (_, d) in enumerate(pairs)]
    )
    assert rows_of(transformed(data.draw(cents), data.draw(dollars))) == expected


@pytest.mark.parametrize("scale", [2**31 - 1, -(2**31) + 1])
def test_only_zero_matches_at_a_huge_scale(scale):
    dollars = pa.table({"id": [1, 2], "amount": decimals([0, 1], pa.decimal256(76, scale))})
    check = transformed(pa.table({"id": [1, 2], "amount": [0, 1]}), dollars)
    assert rows_of(check) == [(0, 0, "MATCH"), (1, 1, "DIFFERENT")]


def test_one_wrong_row_is_found_beyond_the_default_limit():
    ids = np.arange(70_000)
    dollars = pa.table({"id": ids, "amount": pa.array(ids, pa.int64()).view(pa.decimal64(18, 2))})
    check = transformed(pa.table({"id": ids, "amount": ids + (ids == 69_000)}), dollars, record_limit=70_000)
    assert np.flatnonzero(check.columns["status"]).tolist() == [69_000]


@pytest.mark.parametrize(
    ("cents", "dollars", "expected", "reasons"),
    [
        (CENTS[:0], DOLLARS[:0], "PASS MATCH", []),
        (
            CENTS,
            DOLLARS.append_column("note", [["a", "b"]]),
            "INCOMPARABLE DATA_INCOMPARABLE",
            ["EXTRA_FIELDS"] * 2,
        ),
        (CENTS, DOLLARS.select([0]), "UNKNOWN DATA_UNKNOWN", ["AMOUNT_UNAVAILABLE"] * 2),
        (
            CENTS,
            DOLLARS.set_column(1, "amount", [[float("nan"), 2.5]]),
            "INCOMPARABLE DATA_INCOMPARABLE",
            ["AMOUNT_UNSUPPORTED", "NONFINITE"],
        ),
        (
            CENTS.set_column(1, "amount", [[True, None]]),
            DOLLARS,
            "INCOMPARABLE DATA_INCOMPARABLE",
            ["AMOUNT_UNSUPPORTED", "AMOUNT_UNAVAILABLE"],
        ),
        (
            CENTS.set_column(0, "id", [["1", None]]),
            DOLLARS,
            "INCOMPARABLE DATA_INCOMPARABLE",
            [*["COUNTERPART_KEY_UNAVAILABLE"] * 2, "KEY_UNSUPPORTED", "KEY_UNAVAILABLE"],
        ),
    ],
)
def test_other_shapes_and_types(cents, dollars, expected, reasons):
    check = transformed(cents, dollars)
    assert (verdict(check), [reason for *_, reason in rows_of(check)]) == (expected, reasons)


def test_named_fields_may_be_anywhere_among_other_columns():
    wide = CENTS.append_column("note", [["a", "b"]])
    seen = observe(data_context(), {1: wide, 2: DOLLARS}, retain=True)
    source = replace(seen.records[1], records=wide.select([2, 1, 0]), fields=("ID", "amount"))
    assert verdict(transformed(wide, source=source)) == "PASS MATCH"


@pytest.mark.parametrize(
    ("arguments", "expected", "row_count"),
    [
        ({"evidence": None}, "UNKNOWN EVIDENCE_UNAVAILABLE", 2),
        ({"evidence": evidence(**INCOMPLETE)}, "UNKNOWN EVIDENCE_INCOMPLETE", 2),
        ({"evidence": evidence(evidence_id=1)}, "INCOMPARABLE EVIDENCE_MISMATCH", 2),
        ({"graph": one_edge(1, snapshot_id="1")}, "INCOMPARABLE SNAPSHOT_MISMATCH", 2),
        ({"graph": one_edge(1, scope="other")}, "INCOMPARABLE DATA_INCOMPARABLE", 0),
        ({"graph": one_edge(0)}, "INCOMPARABLE RELATION_UNSUPPORTED", 0),
        ({"graph": one_edge(2)}, "INCOMPARABLE RELATION_UNSUPPORTED", 0),
        ({"rule": None}, "UNKNOWN EVIDENCE_UNAVAILABLE", 0),
        ({"rule": replace(RULE, transform_id=1)}, "INCOMPARABLE EVIDENCE_MISMATCH", 0),
        ({"rule": replace(RULE, source_version="v2")}, "INCOMPARABLE EVIDENCE_VERSION_MISMATCH", 0),
        ({"rule": replace(RULE, factor=1000)}, "INCOMPARABLE RELATION_UNSUPPORTED", 0),
        ({"rule": replace(RULE, name="other"), "evidence": None}, "INCOMPARABLE RELATION_UNSUPPORTED", 0),
        ({"source": None}, "UNKNOWN DATA_UNKNOWN", 0),
        ({"source": None, "target": SEEN.records[1]}, "INCOMPARABLE DATA_INCOMPARABLE", 0),
        ({"target": replace(SEEN.records[2], records=DOLLARS[:1])}, "INCOMPARABLE DATA_INCOMPARABLE", 0),
    ],
)
def test_matching_rows_are_not_enough(arguments, expected, row_count):
    check = transformed(**arguments)
    assert (verdict(check), check.batch.num_rows) == (expected, row_count)


def test_the_result_keeps_the_raw_comparison_the_rule_and_both_inputs():
    check = transformed()
    assert (verdict(check), check.check.content_status.name) == ("PASS MATCH", "CHANGED")
    assert_table(check, source_index="uint64", target_index="uint64", status="uint8", reason="uint8")
    context = check.metadata.context
    assert context["checks"][0]["rule"]["name"] == "cents_to_dollars_v1"
    assert [context["retained"][end]["observation_id"] for end in ("source", "target")] == ["0", "1"]
    assert "RULE_UNAVAILABLE" in limitation_codes(transformed(rule=None))
    assert "RULE_UNSUPPORTED" in limitation_codes(transformed(rule=replace(RULE, target_unit="euros")))


@pytest.mark.parametrize("name", ["rule", "source", "target", "evidence", "record_limit", "word_limit"])
def test_an_argument_of_another_type_is_named(name):
    with pytest.raises(InvalidInputError, match=name):
        transformed(**{name: "x"})


@pytest.mark.parametrize(
    ("name", "value"),
    [("transform_id", NULL_ID), ("name", ""), ("factor", 0), ("factor", 100.0), ("key_field_id", 1)],
)
def test_a_malformed_rule_is_named(name, value):
    with pytest.raises(InvalidInputError, match=name):
        replace(RULE, **{name: value})
