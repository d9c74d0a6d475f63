import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.views import view_names
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.store.store import Store
from tests.pipelines import RECORDING, Pipeline, rows_of, shop

ORDER = {"reason": "Request 17", "role": "steward"}
SECRETS = re.compile("zanzibar|quokka", re.IGNORECASE)


def files_that_hold(root, pattern=SECRETS):
    """Searches every file of the store, and each Arrow file's buffers and schema decompressed."""
    found = []
    for path in filter(lambda path: path.is_file(), (root / ".pipewhy").rglob("*")):
        data = path.read_bytes()
        if data.startswith(b"ARROW1"):
            table, plain = pa.ipc.open_file(data).read_all(), pa.BufferOutputStream()
            with pa.ipc.new_stream(plain, table.schema) as writer:
                writer.write_table(table)
            data += plain.getvalue().to_pybytes()
        if pattern.search(data.decode("latin-1")):
            found.append(path.name)
    return found


def every_view(pipeline):
    query = " UNION ALL ".join(f'SELECT v::VARCHAR FROM "{name}" AS v' for name in view_names())
    answer = pipeline.workspace.sql(query)
    return f"{answer.batch.to_pylist()} {answer.metadata}"


@pytest.fixture
def scanned(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    return pipeline


@pytest.fixture
def secretive(tmp_path):
    """The table Zanzibar and its key column quokka are named wherever a name can be."""
    config = '[datasets.zanzibar]\nexpect = "append"\n[[edges]]\nsource = "zanzibar"\ntarget = "board"\n'
    pipeline = Pipeline(tmp_path, RECORDING + config)
    pipeline.execute(
        "CREATE TABLE Zanzibar AS SELECT i AS quokka, i * 10 AS amount, [{'quokka': 1}] n FROM range(9) t(i)"
    )
    pipeline.write(
        staged='CREATE OR REPLACE VIEW staged AS SELECT "quokka", amount FROM ZANZIBAR',
        totals="SELECT quokka % 3 AS shop, sum(amount) AS total FROM staged GROUP BY 1",
        counts="SELECT count(QUOKKA) AS n FROM main.zanzibar /* from zanzibar */",
    )
    pipeline.build()
    (tmp_path / "models" / "zanzibar.old.sql").write_text("SELECT FROM WHERE (")
    pipeline.scan("before zanzibar")
    pipeline.execute("UPDATE zanzibar SET amount = 1 WHERE quokka = 4")
    pipeline.build()
    pipeline.scan()
    pipeline.roles()
    assert pipeline.run("incidents", "ack", 1, "--note", "Zanzibar is late").exit_code == 0
    return pipeline


def redact(pipeline, *nodes):
    return pipeline.workspace.lineage_dispose(*nodes, mode="redact", reason="Forget quokka", role="steward")


def test_redacted_names_leave_every_read_at_once_and_every_file_at_gc(secretive):
    assert len(files_that_hold(secretive.root)) >= 8
    assert SECRETS.search(every_view(secretive))

    answer = redact(secretive, "zanzibar", "zanzibar.quokka", "staged.quokka")
    assert not SECRETS.search(f"{answer.batch.to_pylist()} {answer.metadata}")
    assert not SECRETS.search(every_view(secretive))
    for command in (
        ["why"],
        ["snapshots"],
        ["diff", "staged"],
        ["incidents", "show", 1],
        ["trace", "--up", "totals"],
    ):
        result = secretive.run(*command, "--format", "json")
        assert result.exit_code in (0, 1), result.output
        assert not SECRETS.search(result.output), command

    assert files_that_hold(secretive.root)
    assert secretive.run("gc").exit_code == 0
    assert files_that_hold(secretive.root) == []


def test_a_later_scan_keeps_the_history_and_brings_nothing_back(secretive):
    counts = (
        "SELECT (SELECT count(*) FROM nodes), count(*), count(*) FILTER (state = 'ASSERTED') FROM assertions"
    )
    before = secretive.query(counts)
    redact(secretive, "zanzibar", "zanzibar.quokka", "staged.quokka")
    secretive.workspace.gc()
    assert not SECRETS.search(secretive.run("scan", "--format", "json").output)
    assert secretive.query(counts) == before
    assert secretive.roles() == {}

    secretive.execute("UPDATE zanzibar SET amount = 2 WHERE quokka = 5")
    secretive.build()
    secretive.scan("zanzibar again")
    entry = secretive.workspace.why().batch.to_pylist()[0]
    assert (entry["role"], entry["rows_modified"]) == ("ENTRY_POINT", 1)
    assert entry["short_name"].startswith("Redacted_")
    assert entry["key"][0].startswith("redacted_")

    secretive.execute("INSERT INTO zanzibar VALUES (20, 5, [])")
    secretive.build()
    secretive.scan()
    assert secretive.roles()[entry["short_name"]] == "EXPECTED ALLOWED"
    assert files_that_hold(secretive.root) == []


@pytest.fixture
def namesakes(tmp_path):
    """A table, a key, a plain column and a nested field are all called region. Two tables are equal."""
    pipeline = Pipeline(tmp_path, RECORDING)
    pipeline.execute(
        "CREATE TABLE region AS SELECT 1 AS id, {'region': 'x'} AS place;"
        "CREATE TABLE customers AS SELECT 'r' || i AS region, i % 2 AS size FROM range(5) t(i);"
        "CREATE TABLE sales AS FROM customers"
    )
    pipeline.write(areas="SELECT upper(region) AS area, size FROM customers")
    pipeline.build()
    pipeline.scan("region first")
    pipeline.roles()
    return pipeline


def column_names(pipeline):
    query = "SELECT p.name AS owner, c.name FROM nodes c JOIN nodes p ON p.artifact_id = c.parent_id"
    return {f"{table.rpartition('.')[2]}.{column}" for table, column in pipeline.query(query)}


def test_only_the_named_column_is_renamed_and_it_keeps_its_history(namesakes):
    before, edges = (
        column_names(namesakes),
        "SELECT count(*), count(*) FILTER (state = 'ASSERTED') FROM assertions",
    )
    counted = namesakes.query(edges)
    answer = redact(namesakes, "customers.region")
    kept = [
        row["name"].removeprefix("shop.main.") for row in answer.batch.to_pylist() if row["part"] == "KEPT"
    ]
    assert sorted(kept) == ["region", "region.place", "sales.region"]
    assert "NAME_SHARED" in [limitation.code for limitation in answer.metadata.limitations]
    (new,) = column_names(namesakes) - before
    assert before - column_names(namesakes) == {"customers.region"}

    namesakes.execute(
        "UPDATE customers SET size = 9 WHERE region = 'r1'; UPDATE sales SET size = 8 WHERE region = 'r2'"
    )
    namesakes.build()
    namesakes.scan()
    assert column_names(namesakes) - before == {new}
    assert namesakes.query(edges) == counted
    found = {row["short_name"]: row for row in namesakes.workspace.why().batch.to_pylist()}
    assert (found["customers"]["key"], found["customers"]["rows_modified"]) == ([new.partition(".")[2]], 1)
    assert (found["sales"]["key"], found["sales"]["rows_modified"]) == (["region"], 1)
    assert (found["region"]["status"], found["areas"]["role"]) == ("SAME", "DOWNSTREAM")
    assert "region" not in str(found["customers"])
    assert "region" not in namesakes.run("diff", "customers").output

    assert namesakes.run("lineage", "assert", "customers.region", "sales.size").exit_code == 0
    assert column_names(namesakes) - before == {new}
    for view in ("assertions", "column_mappings"):
        assert not [row for row in namesakes.query(f"FROM {view}") if "region" in row]
    assert namesakes.run("gc").exit_code == namesakes.run("verify").exit_code == 0


def test_the_word_goes_with_the_last_node_that_has_it(namesakes):
    redact(namesakes, "customers.region")
    redact(namesakes, "sales.region", "region")
    names = column_names(namesakes)
    namesakes.scan()
    assert (column_names(namesakes), namesakes.roles()) == (names, {})
    namesakes.workspace.gc()
    assert files_that_hold(namesakes.root, re.compile("region")) == []


def test_a_table_whose_name_others_share_is_refused(namesakes):
    with pytest.raises(RuleError, match=r"would also rename shop\.main\.customers\.region"):
        redact(namesakes, "region")
    assert namesakes.query("FROM dispositions") == []


@pytest.mark.parametrize("mode", ["redact", "tombstone"])
def test_a_dry_run_lists_what_the_real_one_does_and_changes_nothing(secretive, mode):
    command = ["lineage", "dispose", "zanzibar", "--mode", mode, "--reason", "Old", "--role", "dpo"]
    before = every_view(secretive)
    planned = rows_of(secretive.run(*command, "--dry-run", "--format", "json"))
    assert sorted(every_view(secretive)) == sorted(before)
    done = rows_of(secretive.run(*command, "--format", "json"))
    assert [(r["part"], r["kind"], r["id"]) for r in planned] == [
        (r["part"], r["kind"], r["id"]) for r in done
    ]
    altered = {(row["kind"], row["name"]) for row in planned if row["part"] == "ALTERED"}
    if mode == "redact":
        assert {("LABEL", "before zanzibar"), ("NOTE", "Zanzibar is late")} < altered
        assert any(kind == "TEXT" and "main.zanzibar" in text for kind, text in altered)
    else:
        assert not altered


def test_an_archive_carries_the_redaction_of_one_column(namesakes, tmp_path):
    archive = tmp_path / "archive"
    namesakes.workspace.archive_incidents(archive)
    redact(namesakes, "customers.region")
    names = column_names(namesakes)
    namesakes.workspace.archive_incidents(archive)
    shutil.rmtree(tmp_path / ".pipewhy")
    namesakes.workspace.import_(archive)
    namesakes.scan()
    assert column_names(namesakes) == names


def test_a_file_source_is_erased_from_its_uri_and_its_errors(tmp_path):
    data = tmp_path / "okapi zanzibar.v2.parquet"
    pq.write_table(pa.table({"id": [1]}), data)
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{data.name}"\nprefix = "prod"\n')
    workspace = Workspace(tmp_path)
    workspace.scan()
    workspace.lineage_dispose("okapi zanzibar.v2", mode="redact", **ORDER)
    data.unlink()
    (row,) = workspace.scan().batch.to_pylist()
    assert row["error"]
    assert row["dataset"].startswith("prod.redacted_")
    workspace.gc()
    assert files_that_hold(tmp_path, re.compile("okapi|zanzibar")) == []


def test_a_scan_that_began_before_the_redaction_commits_nothing_of_it(secretive):
    secretive.execute("UPDATE zanzibar SET amount = 3")
    collected = []

    def meanwhile(progress):
        if progress.position == progress.dataset_count - 1 and not collected:
            redact(secretive, "zanzibar", "zanzibar.quokka", "staged.quokka")
            collected.append(secretive.workspace.gc())

    secretive.workspace.scan(on_progress=meanwhile)
    assert [limitation.code for limitation in collected[0].limitations] == ["STAGING_IN_USE", "STORE_IN_USE"]
    assert collected[0].exit_code == 3
    assert secretive.workspace.why().batch["rows_modified"][0].as_py() == 9
    assert secretive.workspace.gc().exit_code == 0
    assert files_that_hold(secretive.root) == []


def test_a_tombstone_lists_holders_and_survives_a_scan(scanned):
    result = scanned.run(
        "lineage", "dispose", "staged", "--reason", "Old", "--role", "dpo", "--format", "json"
    )
    holders = [row["name"] for row in rows_of(result) if row["part"] == "HOLDER"]
    assert sorted(holders) == ["shop.main.counts", "shop.main.totals"]
    scanned.scan()
    assert scanned.query("SELECT DISTINCT state FROM assertions") == [("TOMBSTONED",)]
    assert scanned.query("SELECT mode, trigger, role FROM dispositions") == [
        ("TOMBSTONE", "RETENTION_EXPIRY", "dpo")
    ]


def test_redacting_an_assertion_erases_only_what_it_alone_names(tmp_path):
    pipeline = shop(tmp_path, '[[edges]]\nsource = "totals"\ntarget = "zanzibar"\n')
    pipeline.scan()
    ((id_,),) = pipeline.query("SELECT assertion_id FROM assertions WHERE target_name = 'zanzibar'")
    pipeline.workspace.lineage_dispose(assertions=[id_], mode="redact", **ORDER)
    pipeline.scan()
    pipeline.workspace.gc()
    assert files_that_hold(tmp_path) == []
    query = f"SELECT source_name, state FROM assertions WHERE assertion_id = {id_}"
    assert pipeline.query(query) == [("totals", "ASSERTED")]


def test_a_column_named_like_a_code_leaves_the_codes_alone(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute(
        "ALTER TABLE raw ADD same INT; ALTER TABLE raw ADD workspace INT; ALTER TABLE raw ADD unknown INT"
    )
    pipeline.scan()
    redact(pipeline, "raw.same", "raw.workspace", "raw.unknown")
    pipeline.scan()
    assert pipeline.roles() == {}
    assert pipeline.query("SELECT DISTINCT status FROM findings") == [("SAME",)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to dispose of"),
        (["rwa"], "Nothing is named"),
        (["--assertion", 999], "no assertion 999"),
        (["--assertion", -1], "assertion"),
        (["raw", "--mode", "shred"], "vocabulary rule"),
        (["raw", "--trigger", "whim"], "vocabulary rule"),
        (["raw", "--role", " "], "cardinality rule"),
    ],
)
def test_bad_input_disposes_of_nothing(scanned, arguments, message):
    result = scanned.run("lineage", "dispose", "--reason", "Old", "--role", "dpo", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output
    assert scanned.query("FROM dispositions") == []


def test_gc_keeps_every_read_and_frees_the_rest(secretive):
    secretive.write(extra="SELECT amount FROM staged")
    secretive.build()
    secretive.scan()
    store = Store(secretive.root)
    (store.files.folder / f"{'0' * 64}.arrow").write_bytes(bytes(50_000))
    with store.staging() as staging:
        staging.put(pa.record_batch({"x": [1]}))
        shutil.copytree(staging.folder, store.folder / "staging-dead")
    before = every_view(secretive)

    rows = {row["step"]: row for row in secretive.workspace.gc().batch.to_pylist()}
    assert rows["ledger segments merged"]["count"] > 0
    assert rows["unused files deleted"]["bytes_freed"] > 50_000
    assert rows["staging folders deleted"]["count"] == 1
    assert sorted(every_view(secretive)) == sorted(before)
    assert secretive.workspace.gc().metadata.context == {"bytes_freed": 0}


def test_gc_creates_no_store(tmp_path):
    assert Pipeline(tmp_path).run("gc").exit_code == 0
    assert not (tmp_path / ".pipewhy").exists()


def test_an_obligation_refuses_all_but_a_lawful_erasure(tmp_path):
    pipeline = shop(
        tmp_path, '[[governance.obligations]]\nname = "Tax law"\nsubjects = "totals"\nretention = "7y"\n'
    )
    pipeline.scan()
    for node in ("totals", "totals.total", "staged"):
        with pytest.raises(RuleError, match="retention rule: The obligation 'Tax law'"):
            pipeline.workspace.lineage_dispose(node, **ORDER)
    pipeline.workspace.lineage_dispose("counts", **ORDER)
    pipeline.workspace.lineage_dispose("totals", trigger="lawful-erasure", **ORDER)
    assert pipeline.query("SELECT overrode_retention FROM dispositions") == [(False,), (True,)]


def test_an_assertions_own_words_are_erased_and_cannot_be_asserted_back(scanned):
    command = ["lineage", "assert", "counts", "totals", "--set", "logic=quokka * 2", "--format", "json"]
    (row,) = rows_of(scanned.run(*command))
    scanned.workspace.lineage_dispose(assertions=[int(row["assertion_id"])], mode="redact", **ORDER)
    assert scanned.run(*command).exit_code == 0
    scanned.workspace.gc()
    assert files_that_hold(scanned.root) == []


def test_a_statement_that_uses_an_erased_name_finds_its_node(scanned):
    redact(scanned, "totals", "totals.total")
    nodes = scanned.query("SELECT count(*) FROM nodes")
    assert scanned.run("lineage", "assert", "counts.n", "totals.total").exit_code == 0
    assert scanned.query("SELECT count(*) FROM nodes") == nodes
