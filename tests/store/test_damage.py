"""No command gives a wrong answer from a damaged store, and there is a way forward."""

import pytest

from pipewhy_arrow import Workspace
from tests.pipelines import pipewhy
from tests.store.damage import ask, build, copy_of, delete, files_of, flip, truncate, write
from tests.store.test_verify import CATALOG, execute

OBSERVATIONS = "sql|FROM observations ORDER BY ALL"
EARLIER = "why|--no-record|--before|1|--after|2"
OUTCOMES = {
    "first scan": (flip, {"why": "noted", EARLIER: "error", "diff|raw": "same", OBSERVATIONS: "lesser"}),
    "last scan": (delete, {"why": "error", EARLIER: "same", "trace|raw": "error"}),
    "ledger": (truncate, {"why": "error", "trace|raw": "error", "scan": "error"}),
    "rows": (flip, {"why": "lesser", "diff|raw": "lesser", "diff|raw|--after|2": "same"}),
    "sketch": (delete, {"why": "lesser", "diff|events": "lesser"}),
    "result": (truncate, {"sql|FROM findings": "error", OBSERVATIONS: "noted", "why": "same"}),
    "incidents": (flip, {"incidents": "error", "why": "error", "diff|raw": "same"}),
    "import": (delete, {"sql|FROM imported.observations": "error", "why": "same"}),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sound"))


@pytest.fixture(scope="module")
def right(sound, tmp_path_factory):
    root, known = copy_of(sound, tmp_path_factory.mktemp("right")), {}
    return lambda command: known.get(command) or known.setdefault(command, ask(root, *command.split("|")))


@pytest.fixture
def root(sound, tmp_path):
    return copy_of(sound, tmp_path)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_an_answer_is_the_same_or_names_the_damage(root, right, kind):
    (harm, expected), file = OUTCOMES[kind], files_of(root)[kind]
    harm(root / file)
    outcomes = {}
    for command in expected:
        code, rows, said = ask(root, *command.split("|"))
        named = file.name in said and "pipewhy verify" in said
        if code != 2 and (code, rows) == right(command)[:2]:
            outcomes[command] = "noted" if named else "same"
        else:
            outcomes[command] = named and ("error" if code == 2 else "lesser")
    assert outcomes == expected


def test_why_keeps_its_verdicts_without_the_rows(root):
    flip(root / files_of(root)["rows"])
    rows = {row["dataset"]: (row["role"], row["rows_modified"]) for row in ask(root, "why")[1]}
    assert (rows["raw"], rows["totals"][0]) == (("ENTRY_POINT", None), "DOWNSTREAM")


def test_a_scan_and_why_heal_what_they_see_again(root, right):
    files = files_of(root)
    for harm, kind in ((flip, "rows"), (delete, "sketch"), (truncate, "result")):
        harm(root / files[kind])
    Workspace(root).scan()
    # Once a later scan exists, the suggested command has to name this one.
    answers = ask(root, "why", "--after", "3")[1], right("why")[1]
    healed, sound = ([row | {"explain_command": None} for row in rows] for rows in answers)
    assert healed == sound
    assert Workspace(root).verify().exit_code == 0


def test_a_scan_carries_on_from_the_last_sound_one(root):
    truncate(root / files_of(root)["last scan"])
    assert [row["label"] for row in ask(root, "snapshots")[1]] == ["run-10", "run-20", "run-30"]
    (root / "data/notes.csv").write_text("id,note\n1,a\n")
    assert "Scan 3 is damaged" in ask(root, "scan")[2]
    assert ask(root, "diff", "raw", "--before", "2")[0] == 1
    assert ask(root, "snapshots")[1][-1]["unread"] == 0
    write(root, "raw", id=[1, 2], amount=[2, 30])
    Workspace(root).scan()
    assert {row["dataset"]: row["rows_modified"] for row in ask(root, "why")[1]}["raw"] == 1


def test_a_scan_works_if_a_dataset_was_last_read_in_a_damaged_one(root):
    Workspace(root).scan(select=["totals"])
    delete(root / files_of(root)["last scan"])
    assert Workspace(root).scan().metadata.context["changed"] == 0


def test_gc_drops_what_is_damaged(root, tmp_path):
    files = files_of(root)
    for kind in ("last scan", "rows", "sketch", "result", "import", "cache"):
        flip(root / files[kind])
    assert pipewhy(root, "gc", "--drop-damaged").exit_code == 0
    assert Workspace(root).verify().exit_code == 0
    assert Workspace(root).scan().metadata.context["snapshot"] == 4
    assert ask(root, "why")[0] == 1
    assert pipewhy(root, "export", tmp_path / "out").exit_code == 0


def test_a_wrong_parse_is_never_used(root, right):
    execute(root, "UPDATE parse_cache SET value = CAST(replace(value, 'raw', 'rax') AS BLOB)")
    assert Workspace(root).verify().exit_code == 1
    Workspace(root).scan()
    assert ask(root, "trace", "raw")[1] == right("trace|raw")[1]
    assert Workspace(root).verify().exit_code == 0


def test_a_wrong_label_selects_nothing(root, right):
    execute(root, "UPDATE snapshots SET label = 'run-10' WHERE number = 2")
    code, _, said = ask(root, "diff", "raw", "--before", "run-10")
    assert (code, "scan 2 is damaged" in said) == (2, True)
    assert ask(root, "diff", "raw", "--before", "1")[0] == 1


def test_a_lost_catalog_row_is_not_an_empty_table(root):
    flip(root / CATALOG, (root / CATALOG).read_bytes().index(b"resultcandidates") + 6)
    code, _, said = ask(root, "sql", "FROM candidates")
    assert (code, "catalog.sqlite is damaged" in said) == (2, True)


def test_unlisted_rows_are_not_said_to_be_unretained(root):
    execute(root, "DELETE FROM retained_rows")
    for dataset in ("raw", "events"):
        assert "catalog.sqlite is damaged" in ask(root, "diff", dataset)[2]
