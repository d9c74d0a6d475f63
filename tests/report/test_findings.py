import difflib
import io
import re
import shlex
from collections import Counter

import pytest
from markdown_it import MarkdownIt

from pipewhy_arrow.report.render import render
from pipewhy_arrow.schema.declare import TEXTS
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.findings import FINDINGS

LIMITS = [
    Limitation("ORDER_UNKNOWN", "The changes were seen in one scan, so their order in time is unknown."),
    Limitation("LINEAGE_DECLARED", "Lineage is declared, not observed, and may lack edges."),
    Limitation("FINGERPRINTS_PROBABILISTIC", "Fingerprints detect accidents, not tampering."),
]


def row(name, role, status="CHANGED", **more):
    empty = {column.name: [] if column.type == TEXTS else None for column in FINDINGS.columns}
    named = {"dataset": f"db.{name}", "short_name": name, "artifact_id": 0, "reason": "NONE"}
    return empty | named | {"role": role, "status": status} | more


def source(name="payments", **more):
    counts = {"rows_before": 113, "rows_after": 113, "rows_modified": 1, "rows_added": 0, "rows_removed": 0}
    usual = {"detail": "source data changed", "columns": ["amount"], "incident_id": 7}
    return row(name, "ENTRY_POINT", **counts | usual | more)


def written(rows, format="table", limits=LIMITS, **context):
    usual = {"before_snapshot": 41, "after_snapshot": 42, "node": None, "new_incidents": [7], "unread": 0}
    usual |= {"all_same": False, "roles": Counter(each["role"] for each in rows)}
    out = io.BytesIO()
    render(FINDINGS.from_rows(rows, usual | context, limits), format, out, width=None, colour=False)
    return out.getvalue().decode()


def edit(old, new):
    return "\n".join(difflib.unified_diff(old, new, "before", "after", lineterm=""))


BAD_DAY = [
    source(pattern="multiplied by 10", samples=["id=4   2500 -> 25000"], key=["id"], key_origin="inferred"),
    row("staged", "DOWNSTREAM", columns=["amount"], changed_inputs=["db.payments"]),
    row("customers", "DOWNSTREAM", columns=["value"], changed_inputs=["db.staged"]),
    row("counts", "EXPOSED", "SAME"),
    row("dashboard", "EXPOSED", "UNKNOWN"),
    row("other", "NONE", "SAME"),
]


def test_the_answer_comes_first_and_the_limits_last():
    assert written(BAD_DAY, limits=LIMITS[1:2]).splitlines() == [
        "1 entry point between scan 41 and scan 42",
        "",
        "  payments.amount       source data changed   1 of 113 rows   incident 7 (new)",
        "    pattern             multiplied by 10",
        "    first rows          id=4   2500 -> 25000",
        "    key                 id (inferred)",
        "  changed downstream    staged.amount -> customers.value",
        "  exposed, unchanged    counts",
        "  not observed          dashboard",
        "",
        "Next: pipewhy diff payments",
        "Limits: Lineage is declared, not observed, and may lack edges.",
    ]


def test_the_comment_has_every_word_of_the_terminal():
    words = {word.strip("*:") for word in written(BAD_DAY, "markdown").replace("&gt;", ">").split()}
    assert {word.strip(":") for word in written(BAD_DAY).split()} <= {w.replace("\\", "") for w in words}


def test_siblings_get_no_arrow():
    siblings = [row(name, "DOWNSTREAM", changed_inputs=["db.payments"]) for name in "ab"]
    assert "changed downstream    a, b\n" in written([source(), *siblings])


@pytest.mark.parametrize(
    ("counts", "says"),
    [
        ((0, 0, 5), "5 rows added to 113"),
        ((0, 2, 0), "2 of 113 rows removed"),
        ((1, 2, 5), "113 rows: 1 modified, 2 removed, 5 added"),
        ((None, None, None), "113 -> 118 rows"),
    ],
)
def test_rows_are_counted_as_far_as_they_are_known(counts, says):
    known = dict(zip(("rows_modified", "rows_removed", "rows_added"), counts, strict=True))
    text = written([source(rows_after=118, **known)])
    assert says in text
    assert ("pipewhy diff" in text) == (counts[0] is not None)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("it's $(x)", ["it's $(x)", "--before", "41", "--after", "42"]),
        ("-x", ["--before", "41", "--after", "42", "--", "-x"]),
    ],
)
def test_a_range_names_its_scans_and_the_command_is_quoted(name, arguments):
    text = written([source(name, first_seen_snapshot=42)], consecutive=False)
    assert "first changed in scan 42" in text
    assert shlex.split(text.split("Next: ")[1].splitlines()[0]) == ["pipewhy", "diff", *arguments]


def test_a_long_edit_shows_both_sides():
    text = written([source(logic_diff=edit([f"-- {n}" for n in range(9)], [f"new{n}" for n in range(9)]))])
    assert [line[24:] for line in text.splitlines()[3:8]] == [
        "--- 0",
        "--- 1",
        "+new0",
        "+new1",
        " (14 more changed lines in --format json)",
    ]


def test_config_to_add_keeps_its_lines():
    text = written([source(next_step='[datasets.payments]\nexpect = "append"')])
    assert [line[24:] for line in text.splitlines()[3:5]] == ["[datasets.payments]", 'expect = "append"']


def test_two_thousand_models_fit_a_screen():
    full = {"samples": ["id=4   1 -> 2"] * 9, "pattern": "doubled", "columns": list("abcdefghij")}
    rows = [source(f"source_{n}", key=["id"], key_origin="inferred", **full) for n in range(50)]
    kinds = [("DOWNSTREAM", "CHANGED"), ("EXPOSED", "SAME"), ("EXPOSED", "UNKNOWN"), ("EXPECTED", "CHANGED")]
    rows += [row(f"a_long_model_name_{n}", *kinds[n % 4]) for n in range(1950)]
    text = written(rows)
    assert text.startswith("50 entry points")
    assert "and 47 more" in text
    assert len(text.splitlines()) <= 21
    assert max(map(len, text.splitlines())) <= 100


def test_each_effect_has_a_label_that_stands_alone():
    text = written([source("raw", effects=["a +2", "b +1"])])
    assert re.search(r"largest effect +a \+2\n +next largest +b \+1\n", text)


def test_a_long_answer_counts_what_it_leaves_out_and_keeps_what_matters():
    full = {"samples": ["id=4   1 -> 2"] * 3, "pattern": "doubled", "columns": list("abc"), "key": ["id"]}
    rows = [source(f"source_{n}", key_origin="inferred", effects=["a +1", "b +2"], **full) for n in range(8)]
    kinds = [("DOWNSTREAM", "CHANGED"), ("EXPOSED", "SAME"), ("EXPOSED", "UNKNOWN"), ("NONE", "ADDED")]
    rows += [row(f"model_{n}", *kinds[n % 4]) for n in range(400)]
    for explanation in ("ROUTINE", "HARMLESS_EDIT", "ORDER_DEPENDENT"):
        rows += [row(f"{explanation}_{n}", "EXPECTED", explanations=[explanation]) for n in range(200)]
    rows += [row(f"python_{n}", "UNVERIFIED", detail=f"because of {n}") for n in range(9)]
    limits = [Limitation(f"KIND_{n % 12}", f"A limit that is particular to table {n}.") for n in range(120)]
    text = written(rows, limits=[*limits, *LIMITS])
    assert len(text.splitlines()) <= 22
    assert all(f"source_{n} " in text for n in range(8))
    for kept in ("largest effect", "changed downstream", "Next: ", "table 0. (9 more like it;"):
        assert kept in text
    said = re.search(r"Left out: \d+ notes and (\d+) limits. Add --format json", text)
    assert int(said[1]) == 123 - 10 * text.count("A limit that")
    assert "Left out" not in written(BAD_DAY)


def test_limits_of_one_kind_are_counted():
    limits = [Limitation("KEY_NOT_UNIQUE", f"The key of t{n} is not unique") for n in range(40)]
    for format in ("table", "markdown"):
        text = " ".join(written(BAD_DAY, format, [*limits, *LIMITS]).split())
        assert "The key of t0 is not unique. (39 more like it; --format json lists them.)" in text
        assert "t1" not in text
        assert "Lineage is declared" in text


def test_a_quiet_day_is_three_lines_at_most():
    rows = [row(f"model_{n}", "EXPECTED") for n in range(2000)]
    unverified = Limitation("EXPECTED_UNVERIFIED", "Not verified. " * 11)
    lines = written(rows, limits=[unverified, *LIMITS]).splitlines()
    assert lines[0].endswith("2,000 datasets changed as expected")
    assert (len(lines), lines[1][:21]) == (3, "Limits: Not verified.")


def test_every_model_with_ties_is_named_or_counted():
    rows = [row(f"model_{n}", "EXPECTED", explanations=["ORDER_DEPENDENT"]) for n in range(4)]
    assert "depends on row order  model_2, model_3" in written(rows)


def test_an_unresolved_incident_is_named_on_a_quiet_day():
    text = written([row("a", "NONE", "SAME")], all_same=True, open_incidents=[3, 5])
    assert "unresolved incidents  3, 5\nNext: pipewhy incidents show 3\n" in text


@pytest.mark.parametrize("text", ["```", "````\n# x", "<img src=x>", "[a](b) *c* `d`", "\r~~~\x1b[2J"])
def test_users_text_stays_text(text):
    def hostile(value):
        fields = {"detail": value, "pattern": value, "samples": [value], "partitions": [value]}
        fields |= {"logic_diff": edit(["a"], ["b", value]), "next_step": f"{value}\n{value}"}
        return [source(f"a{value}a", **fields), row(value, "EXPOSED", "UNKNOWN", detail=value)]

    def structure(value):
        tokens = MarkdownIt().parse(written(hostile(value), "markdown"))
        return [(t.type, [child.type for child in t.children or () if child.type != "text"]) for t in tokens]

    assert structure(text) == structure("plain")
    assert written(hostile(text)).replace("\n", "").isprintable()
