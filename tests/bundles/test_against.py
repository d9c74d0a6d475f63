"""``why --against``, between real workspaces that share nothing but a bundle."""

import shutil
from types import SimpleNamespace

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.bundles.crossing.findings import uncrossed
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from tests.bundles.teams import (
    FAULT,
    codes,
    consumer,
    copy,
    copy_as_parquet,
    export,
    producer,
    rewrite,
    roles,
    run,
    team,
    with_first,
)
from tests.pipelines import pipewhy, rows_of

THEIR_PATH = ["payments:raw ENTRY_POINT", "payments:staged DOWNSTREAM", "payments:mart DOWNSTREAM"]
OUR_PATH = ["we:feed DOWNSTREAM", "we:mart DOWNSTREAM"]
STAYS = ["we:feed ENTRY_POINT", "we:mart DOWNSTREAM"]
HIDDEN = """
[[governance.classifications]]
name = "private"
level = "restricted"
redact = ["names"]
subjects = ["{}"]
"""

# Each is a source of one workspace, with its query before the fault and after it.
COPIES = {
    "edited": ("FROM theirs.mart", "SELECT id, total + (id = 2)::BIGINT AS total FROM theirs.mart"),
    "staged": ("SELECT id, 0::BIGINT AS amount FROM theirs.raw", "SELECT id, id AS amount FROM theirs.raw"),
    "raw": ("SELECT id, amount::DECIMAL(9, 2) AS amount FROM theirs.raw",) * 2,
    "unrelated": ("SELECT 1 AS id", "SELECT 2 AS id"),
    "stock_copy": ("FROM theirs.stock",) * 2,
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One fault in payments and an unrelated one. Only their bundles are left of that team."""
    folder = tmp_path_factory.mktemp("teams")
    payments = producer(folder)
    finance = consumer(payments)
    audit = consumer(finance, called="audit")
    logical = consumer(payments, '[workspace]\nprofile = "logical"\n', name="mart", called="logical")
    files, odd = team(folder, "files", '[[sources]]\nuri = "mart.parquet"\n'), team(folder, "odd")
    for end in (0, 1):
        if end:
            run(payments, f"{FAULT}; UPDATE stock SET units = 9 WHERE id = 1")
            for source, target, name in [
                (payments, finance, "feed"),
                (finance, audit, "feed"),
                (payments, logical, "mart"),
            ]:
                copy(source, target, name)
                run(target)
        copy_as_parquet(payments, files.root / "mart.parquet")
        for name, queries in COPIES.items():
            copy(payments, odd, name, queries[end])
        run(files)
        run(odd)
    payments.workspace.why()
    bundles = {"bundle": export(payments), "cut": export(payments, "--select", "mart", name="cut")}
    payments.configure(payments.config + HIDDEN.format("raw"))
    bundles["no_entry_name"] = export(payments, name="no_entry_name")
    payments.configure(payments.config.replace('["raw"]', '["staged"]'))
    bundles["no_path_name"] = export(payments, name="no_path_name")
    run(payments, "UPDATE raw SET amount = 1 WHERE id = 0")
    bundles["later"] = export(payments, name="later")
    payments.workspace.why(before=1, after=2)
    bundles["as_asked"] = export(payments, name="as_asked")
    shutil.rmtree(payments.root)
    return SimpleNamespace(finance=finance, audit=audit, logical=logical, files=files, odd=odd, **bundles)


def row_of(answer, name):
    return next(row for row in answer.batch.to_pylist() if row["short_name"] == name and not row["team"])


def test_a_fault_is_followed_to_their_entry_point_by_the_command_line(world):
    result = world.finance.run("why", "--against", world.bundle, "--format", "json")
    rows = rows_of(result)
    assert result.exit_code == 1
    assert [f"{r['team'] or 'we'}:{r['short_name']} {r['role']}" for r in rows] == THEIR_PATH + OUR_PATH
    assert (rows[0]["columns"], rows[0]["rows_modified"]) == (["amount"], 1)
    assert rows[3]["explanations"] == ["UPSTREAM_CHANGED"]
    assert "mart of payments" in rows[3]["detail"]


def test_a_parquet_copy_with_no_lineage_is_followed_and_its_name_bears_the_match_out(world):
    answer = world.files.workspace.why(against=world.bundle)
    assert roles(answer) == [*THEIR_PATH, "we:mart DOWNSTREAM"]
    assert "MATCHED_BY_FINGERPRINTS" not in codes(answer)
    assert "MATCHED_BY_FINGERPRINTS" in codes(world.finance.workspace.why(against=world.bundle))


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_the_written_forms_put_their_entry_point_first_and_suggest_only_our_table(world, format):
    text = world.finance.run("why", "--against", world.bundle, "--format", format).stdout.replace("\\", "")
    marks = ["1 entry point", "raw.amount of payments", "their incident", "mart of payments", "our feed"]
    places = [text.index(mark) for mark in [*marks, "our incident 1", "pipewhy explain", "From payments:"]]
    assert places == sorted(places)
    assert "diff raw" not in text
    assert "stock" not in text


def test_nothing_but_the_findings_differs_from_a_plain_why(world, tmp_path):
    tables = ["edges", "impact", "candidates", "assertions", "incidents"]
    seen = []
    for against in ([], [world.bundle]):
        root = tmp_path / str(len(against))
        shutil.copytree(world.logical.root.with_name("audit"), root)
        against = [export(world.finance, name="plain"), *against] if against else []
        answer = Workspace(root).why(against=against)
        assert any(answer.batch["team"].to_pylist()) == bool(against)
        with Workspace(root).connect() as connection:
            columns = "COLUMNS(lambda c: NOT regexp_matches(c, '_at$|registry_id'))"
            seen.append(
                [connection.sql(f"SELECT {columns} FROM {t} ORDER BY ALL").fetchall() for t in tables]
            )
    assert seen[0] == seen[1]
    assert all(seen[0])


@pytest.mark.parametrize("they_looked_too", [False, True])
def test_a_fault_crosses_two_boundaries(world, they_looked_too):
    world.finance.workspace.why(against=[world.bundle] * they_looked_too)
    middle = export(world.finance)
    path = ["finance:feed DOWNSTREAM", "finance:mart DOWNSTREAM"]
    for against in ([middle, world.bundle], [world.bundle, middle, middle]):
        assert roles(world.audit.workspace.why(against=against)) == THEIR_PATH + path + OUR_PATH
    assert "payments" not in str(roles(world.audit.workspace.why(against=middle)))


def test_the_crossing_can_be_taken_out_again(world):
    for workspace in (world.finance.workspace, world.odd.workspace):
        crossed = workspace.why(against=world.bundle).batch
        assert uncrossed(crossed).equals(workspace.why().batch, check_metadata=True)
        assert "payments" in str(crossed.to_pylist())


def test_an_imported_team_and_a_node(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "payments").mkdir()  # A folder of the team's name is no bundle.
    shutil.copytree(world.finance.root, tmp_path / "copy")
    assert pipewhy(tmp_path / "copy", "import", world.bundle).exit_code == 0
    assert roles(Workspace(tmp_path / "copy").why("mart.total", against="payments")) == THEIR_PATH + OUR_PATH


@pytest.mark.parametrize(
    ("bundle", "code", "step"),
    [
        ("cut", "LEFT_OUT", "all that is upstream"),
        ("no_entry_name", "NAME_WITHHELD", "--redaction"),
        ("later", "OTHER_SCANS", "pipewhy why --before 1 --after 2"),
    ],
)
def test_a_bundle_that_does_not_reach_their_entry_point(world, bundle, code, step):
    answer = world.finance.workspace.why(against=getattr(world, bundle))
    assert (roles(answer), codes(answer)[0], answer.exit_code) == (STAYS, code, 1)
    assert step in row_of(answer, "feed")["next_step"]


def test_the_bundle_that_the_next_step_asks_for_is_followed(world):
    assert roles(world.finance.workspace.why(against=world.as_asked))[0] == THEIR_PATH[0]


def test_a_nameless_source_of_theirs_is_looked_for_in_a_further_bundle(world):
    middle = export(world.logical)
    answer = world.finance.workspace.why(against=[world.no_entry_name, middle])
    assert (roles(answer), codes(answer)[0]) == (STAYS, "NAME_WITHHELD")


def test_a_path_leads_through_a_dataset_whose_name_is_withheld(world):
    found = roles(world.finance.workspace.why(against=world.no_path_name))
    assert found[0] == THEIR_PATH[0]
    assert "staged" not in str(found)


@pytest.mark.parametrize(
    ("name", "code", "step"),
    [
        ("edited", "ONE_END_MATCHES", "pipewhy diff edited mart --against"),
        ("staged", "COPY_DIFFERS", "pipewhy diff staged staged --against"),
        ("raw", "TYPES_DIFFER", 'profile = "logical"'),
        ("unrelated", "NO_MATCH", "Say what builds it"),
    ],
)
def test_a_source_that_is_not_their_data_stays_the_entry_point(world, name, code, step):
    answer = world.odd.workspace.why(name, against=world.bundle)
    assert (roles(answer), codes(answer)[0]) == ([f"we:{name} POSSIBLE_ENTRY_POINT"], code)
    assert step in row_of(answer, name)["next_step"]


def test_a_match_with_their_source_says_that_the_direction_is_unknown(world):
    answer = world.odd.workspace.why("stock_copy", against=world.bundle)
    assert roles(answer) == ["payments:stock ENTRY_POINT", "we:stock_copy DOWNSTREAM"]
    assert "DIRECTION_UNKNOWN" in codes(answer)


def test_profiles_that_differ(world):
    result = world.logical.run("why", "--against", world.bundle)
    assert "to follow it" in result.stdout
    assert codes(world.logical.workspace.why(against=world.bundle))[0] == "PROFILES_DIFFER"


def test_our_own_bundle_and_two_bundles_of_one_team(world):
    world.finance.workspace.why()
    answer = world.finance.workspace.why(against=export(world.finance))
    assert (roles(answer), codes(answer)[0]) == (STAYS, "OWN_BUNDLE")
    with pytest.raises(InvalidInputError, match="one bundle for each team"):
        world.finance.workspace.why(against=[world.bundle, world.later])


@pytest.mark.parametrize(
    ("name", "value"), [("role", "BLAMED"), ("columns", [None]), ("explanations", ["?"])]
)
def test_an_unsound_bundle_is_refused_before_anything_is_recorded(world, name, value):
    bad = rewrite(world.bundle, "findings", lambda batch: with_first(batch, name, value))
    results = world.odd.query("SELECT max(result_id) FROM findings")
    with pytest.raises(FormatError, match=r"findings\.arrow"):
        world.odd.workspace.why(against=bad)
    assert world.odd.query("SELECT max(result_id) FROM findings") == results


def test_their_text_stays_text(world):
    text = "\x1b[2J<script>[a](b)\n# x"
    bad = rewrite(
        world.bundle, "findings", lambda b: with_first(with_first(b, "short_name", text), "detail", text)
    )
    terminal, markdown = (
        world.finance.run("why", "--against", bad, "--format", format).stdout
        for format in ("table", "markdown")
    )
    assert "script" in terminal
    assert "script" in markdown
    assert not any(mark in terminal for mark in ("\x1b", "\n# x"))
    assert not any(mark in markdown for mark in ("\x1b", "\n# x", "<script>", "[a](b)"))


def test_edited_logic_and_an_emptied_mart(tmp_path):
    payments = producer(tmp_path)
    finance = consumer(payments)
    payments.write(staged="SELECT id, amount + 1 AS amount FROM raw WHERE id < 0")
    run(payments)
    copy(payments, finance)
    run(finance)
    answer = finance.workspace.why(against=export(payments))
    assert roles(answer) == ["payments:staged ENTRY_POINT", "payments:mart DOWNSTREAM", *OUR_PATH]
    assert answer.batch["explanations"][0].as_py() == ["LOGIC_CHANGED"]
    assert "MATCHED_AT_ONE_END" in codes(answer)


def test_a_change_that_they_expect_stays_ours_to_judge(tmp_path):
    payments = producer(tmp_path, '[datasets.raw]\nexpect = "any"\n')
    finance = consumer(payments)
    run(payments, FAULT)
    copy(payments, finance)
    run(finance)
    answer = finance.workspace.why(against=export(payments))
    assert (roles(answer), codes(answer)[0]) == (STAYS, "EXPECTED_THERE")


def test_only_a_name_chooses_among_equal_tables_and_empty_ones_match_nothing(tmp_path):
    theirs, ours = team(tmp_path, "payments"), team(tmp_path, "finance")
    for value, kind in [(1, "BIGINT"), (2, "TEXT")]:
        for pipeline, names in [(theirs, ["east", "west"]), (ours, ["west", "either"])]:
            tables = [f"CREATE OR REPLACE TABLE {name} AS SELECT {value} AS id" for name in names]
            run(pipeline, ";".join([*tables, f"CREATE OR REPLACE TABLE nothing (id {kind})"]))
    answer = ours.workspace.why(against=export(theirs))
    assert sorted(roles(answer)) == [
        "payments:west POSSIBLE_ENTRY_POINT",
        "we:either POSSIBLE_ENTRY_POINT",
        "we:nothing POSSIBLE_ENTRY_POINT",
        "we:west DOWNSTREAM",
    ]
    assert {"AMBIGUOUS_MATCH", "BOTH_EMPTY"} <= set(codes(answer))


def test_a_reader_of_ours_and_a_copy_that_lags_or_goes_back(tmp_path):
    """Their mart only passes on their source, and is ordered, so its history has other fingerprints."""
    still = '[datasets."*"]\nexpect = "same"\n'
    theirs = team(tmp_path, "theirs", '[datasets.raw]\nexpect = "same"\n[datasets.mart]\nmode = "ordered"\n')
    ours = team(tmp_path, "ours", still)
    theirs.write(mart="SELECT id FROM raw")
    for count in (3, 4):
        run(theirs, f"CREATE OR REPLACE TABLE raw AS SELECT range AS id FROM range({count})")
    for count in (3, 4, 3, 9):
        run(ours, f"CREATE OR REPLACE TABLE mart AS SELECT range AS id FROM range({count})")
    whole, cut = export(theirs), export(theirs, "--select", "mart", name="cut")
    assert "DIRECTION_UNKNOWN" in codes(ours.workspace.why(before=1, after=2, against=whole, record=False))
    assert codes(ours.workspace.why(before=2, after=3, against=cut))[0] == "OLDER_COPY"
    assert codes(ours.workspace.why(before=3, after=4, against=cut))[0] == "ONE_END_MATCHES"
