"""A, in cents, is copied to B, and B is transformed to C, in dollars."""

import shutil

import pytest

from pipewhy_arrow.history.views import RESULT_TABLES
from tests.pipelines import RECORDING, Pipeline, pipewhy, roles_of, rows_of

EDGES = """
[[edges]]
source = "a"
target = "b"
relation = "copy"
[[edges]]
source = "b"
target = "c"
relation = "transform"
rule = "cents_to_dollars_v1"
key = "id"
amount = "amount"
"""
TABLES = """
CREATE TABLE a AS FROM (VALUES (1, 'x', 100), (2, 'y', 250), (3, 'z', -1)) AS rows(id, note, amount);
CREATE TABLE b AS FROM a;
CREATE TABLE c AS SELECT (amount * 0.01)::DECIMAL(12, 2) AS amount, id FROM b ORDER BY id DESC
"""


def abc(root, config=RECORDING):
    root.mkdir(exist_ok=True)
    pipeline = Pipeline(root, config + EDGES)
    pipeline.execute(TABLES)
    pipeline.scan()
    return pipeline


def mutate(pipeline, amount):
    pipeline.execute(f"UPDATE b SET amount = {amount} WHERE id = 2")
    pipeline.scan()


def run(root, *arguments):
    result = pipewhy(root, *arguments, "--format", "json")
    return result.exit_code, rows_of(result)


def counts(root):
    return [(row["dataset"], row["state"], row["occurrence_count"]) for row in run(root, "incidents")[1]]


def test_the_copy_is_the_entry_point_and_the_transform_is_stale(tmp_path):
    pipeline = abc(tmp_path)
    code, rows = run(tmp_path, "check")
    assert (code, [row["status"] for row in rows]) == (0, ["PASS", "PASS"])
    mutate(pipeline, 251)
    code, rows = run(tmp_path, "check")
    assert (code, [row["detail"] for row in rows]) == (
        1,
        ["Values differ in amount.", "In 1 row the amounts differ (id=2)."],
    )
    code, rows = run(tmp_path, "why")
    assert (code, roles_of(rows)) == (1, {"b": "ENTRY_POINT CHECK_FAILED", "c": "EXPOSED STALE"})
    assert pipeline.query("""
        SELECT name, endpoint, status, flag_names FROM support JOIN checks USING (check_index)
        JOIN candidates USING (candidate_index) JOIN nodes USING (artifact_id) ORDER BY check_index""") == [
        ("shop.main.b", end, "FAIL", ["INCOMING_FAILED", "OUTGOING_FAILED", "GRAPH_INCOMPLETE"])
        for end in ("TARGET", "SOURCE")
    ]
    for spec in RESULT_TABLES:
        view = pipeline.workspace.sql(f"FROM {spec.kind.replace('unmatched', 'transform')}").batch
        episodes = {"incident_id": "episode_id"} if spec.kind.startswith("registry") else {}
        assert {episodes.get(name, name) for name in spec.schema.names} <= set(view.schema.names), spec.kind
        assert {(row["before_snapshot"], row["after_snapshot"]) for row in view.to_pylist()} == {(1, 2)}, (
            spec.kind
        )


def test_a_change_counts_once_however_often_it_is_asked_about(tmp_path):
    mutate(abc(tmp_path / "here"), 251)
    assert [run(tmp_path / "here", "why")[1][0]["incident_id"] for _ in range(3)] == [1, 1, 1]
    root = shutil.move(tmp_path / "here", tmp_path / "there")
    run(root, "why")
    assert counts(root) == [("shop.main.b", "OPEN", 1)]

    pipeline = Pipeline(root, RECORDING + EDGES)
    mutate(pipeline, 252)
    run(root, "why")
    assert counts(root) == [("shop.main.b", "OPEN", 2)]
    assert pipeline.query("""
        SELECT DISTINCT name, occurrence_count FROM incident_episodes
        JOIN registry_episodes USING (registry_id, episode_id, artifact_id)
        JOIN nodes USING (artifact_id) ORDER BY name""") == [("amount", 2), ("shop.main.b", 2)]


def test_changes_in_one_scan_stay_tied(tmp_path):
    pipeline = abc(tmp_path)
    pipeline.execute("UPDATE a SET amount = 7 WHERE id = 1")
    mutate(pipeline, 251)
    run(tmp_path, "why")
    assert pipeline.query("SELECT count(*), min(earliest), count(DISTINCT started_at_ns) FROM timing") == [
        (4, 1, 1)
    ]


@pytest.mark.parametrize(
    ("config", "arguments", "says_so"),
    [("", [], True), (RECORDING, ["--no-record"], False), (RECORDING, ["--before", 1], True)],
)
def test_what_is_not_recorded(tmp_path, config, arguments, says_so):
    pipeline = abc(tmp_path, config)
    pipeline.scan()
    mutate(pipeline, 251)
    result = pipeline.run("why", *arguments)
    assert (result.exit_code, "No incident is recorded" in result.stdout) == (1, says_so)
    assert (counts(tmp_path), pipeline.query("FROM registry_events")) == ([], [])


def test_a_new_window_starts_a_new_registry_and_keeps_the_incident(tmp_path):
    pipeline = abc(tmp_path)
    for amount, window in [(251, "24h"), (252, "1h")]:
        pipeline.configure(RECORDING.replace("24h", window) + EDGES)
        mutate(pipeline, amount)
        run(tmp_path, "why")
    assert pipeline.query("SELECT count(DISTINCT registry_id) FROM registry_episodes") == [(2,)]
    assert counts(tmp_path) == [("shop.main.b", "OPEN", 2)]


@pytest.mark.parametrize(
    ("config", "sql", "status", "detail"),
    [
        ('[workspace]\nretain = "fingerprint"\n', "SELECT 1", "UNKNOWN", 'retain = "rows"'),
        ("", "ALTER TABLE c RENAME amount TO usd", "UNKNOWN", "no single column 'amount'"),
        ("", "ALTER TABLE c ALTER amount TYPE DOUBLE", "INCOMPARABLE", "decimal dollars"),
        ("", "UPDATE c SET amount = NULL WHERE id = 1", "UNKNOWN", "an amount is NULL (id=1)"),
        ("", "DROP TABLE c", "UNKNOWN", "did not read shop.main.c"),
    ],
)
def test_a_check_that_cannot_be_made_says_why(tmp_path, config, sql, status, detail):
    pipeline = abc(tmp_path, config)
    pipeline.execute(sql)
    pipeline.scan()
    code, (_, transform) = run(tmp_path, "check")
    assert (code, transform["status"]) == (3, status)
    assert detail in transform["detail"]


def test_the_store_keeps_only_the_latest_result(tmp_path):
    pipeline = abc(tmp_path)
    mutate(pipeline, 251)
    sizes = []
    for node in ("a", "b", "c", "a"):
        run(tmp_path, "why", node)
        sizes.append(len(list((tmp_path / ".pipewhy/files").iterdir())))
    assert len(set(sizes)) == 1
