import pytest

from pipewhy_arrow.history.ledger import read_ledger
from pipewhy_arrow.ledger.governance.in_force import latest_coverage
from tests.pipelines import RECORDING, Pipeline, scanned_shop

PERIMETER = '[[governance.perimeters]]\nname = "shop"\n'
COPY = '[[edges]]\nsource = "raw"\ntarget = "backup"\nrelation = "copy"\n'


@pytest.fixture
def pipeline(tmp_path):
    return scanned_shop(tmp_path, RECORDING + PERIMETER)


def report(pipeline):
    """The ratios by granularity, and the gaps as ``STATE KIND name``."""
    rows = pipeline.workspace.lineage_coverage().batch.to_pylist()
    return (
        {row["granularity"]: (row["covered"], row["total"]) for row in rows if row["granularity"]},
        {f"{row['state']} {row['gap']} {row['subject'].split('.')[-1]}" for row in rows if row["gap"]},
    )


def test_a_gap_opens_stays_closes_and_is_dropped(pipeline):
    assert report(pipeline) == ({"DATASET": (4, 4), "COLUMN": (6, 6)}, set())
    pipeline.execute("CREATE TABLE extra AS SELECT id, amount FROM raw")
    pipeline.scan()
    assert latest_coverage(read_ledger(pipeline.root).ledger).stale
    for _ in range(2):
        assert report(pipeline) == ({"DATASET": (4, 5), "COLUMN": (6, 8)}, {"OPEN NO_LINEAGE extra"})
    pipeline.write(extra="SELECT id, amount FROM raw")
    pipeline.scan()
    assert report(pipeline) == ({"DATASET": (5, 5), "COLUMN": (8, 8)}, {"CLOSED NO_LINEAGE extra"})
    assert report(pipeline)[1] == set()
    assert pipeline.query("SELECT count(*), count(DISTINCT opened_at) FROM gaps") == [(3, 1)]
    last = latest_coverage(read_ledger(pipeline.root).ledger)
    assert (last.name, last.stale, last.open_gaps) == ("coverage-and-reconciliation-report:shop:5", False, 0)


def test_lineage_is_reconciled_with_scans(pipeline):
    pipeline.configure(pipeline.config + COPY + '[[edges]]\nsource = "ghost"\ntarget = "raw"\n')
    pipeline.execute(
        "CREATE TABLE backup AS FROM raw LIMIT 2; DROP TABLE counts; UPDATE totals SET total = 0"
    )
    pipeline.scan()
    pipeline.workspace.why()
    assert report(pipeline)[1] >= {
        "OPEN CHECK_FAILED backup",
        "OPEN TABLE_GONE counts",
        "OPEN UNEXPLAINED_CHANGE totals",
        "OPEN UNRESOLVED_REFERENCE ghost",
        "OPEN NO_COLUMN_LINEAGE raw",
    }
    assert pipeline.run("lineage", "coverage").exit_code == 1
    [(incident,)] = pipeline.query("SELECT incident_id FROM incidents WHERE dataset LIKE '%totals'")
    pipeline.workspace.resolve_incident(incident)
    assert "CLOSED UNEXPLAINED_CHANGE totals" in report(pipeline)[1]


def test_a_check_that_could_not_run_closes_no_gap(pipeline):
    pipeline.configure(pipeline.config + COPY)
    pipeline.execute("CREATE TABLE backup AS FROM raw LIMIT 2")
    for select in ([], ["--select", "totals"]):
        assert pipeline.run("scan", *select).exit_code == 0
        assert "OPEN CHECK_FAILED backup" in report(pipeline)[1]


@pytest.mark.parametrize(("year", "state"), [(2999, "ACCEPTED"), (2001, "OPEN")])
def test_a_risk_is_accepted_until_its_time(pipeline, year, state):
    pipeline.execute("DROP TABLE counts")
    pipeline.scan()
    pipeline.workspace.lineage_declare("risk", "soon", {"subjects": "cou*", "until": f"{year}-01-01T00:00Z"})
    assert report(pipeline)[1] == {f"{state} TABLE_GONE counts"}


def test_what_is_outside_or_opaque_is_not_counted(pipeline):
    pipeline.execute("CREATE TABLE vendor AS SELECT 1; CREATE TABLE other AS SELECT 1")
    pipeline.configure(PERIMETER + 'subjects = ["vendor", "totals"]\nopaque = "vendor"\n')
    pipeline.scan()
    assert report(pipeline) == ({"DATASET": (1, 1), "COLUMN": (2, 2)}, set())


def test_without_a_perimeter_nothing_is_claimed_or_kept(pipeline):
    pipeline.configure("")
    answer = pipeline.workspace.lineage_coverage()
    assert answer.batch["ratio"].to_pylist() == [None, None]
    assert "lineage declare perimeter" in answer.metadata.limitations[0].message
    assert pipeline.query("FROM coverage") == []


def test_with_no_scan_there_is_no_ratio(tmp_path):
    result = Pipeline(tmp_path, PERIMETER).run("lineage", "coverage")
    assert (result.exit_code, "%" in result.stdout, "pipewhy scan" in " ".join(result.stdout.split())) == (
        0,
        False,
        True,
    )


@pytest.mark.parametrize("subject", ["shop", "totals"])
def test_a_rejection_is_a_gap_until_the_next_attestation(pipeline, subject):
    workspace = pipeline.workspace
    workspace.lineage_declare("steward", "finance", {"escalation": "head of data"})
    [row] = workspace.lineage_attest(subject, "rejected", note="a join is missing").batch.to_pylist()
    assert (row["role"], row["escalation"]) == ("finance", "head of data")
    assert report(pipeline)[1] == {f"OPEN ATTESTATION_REJECTED {subject}"}
    assert workspace.lineage_attest(subject, "confirmed").batch["document"][0].as_py().endswith(":finance:2")
    assert report(pipeline)[1] == {f"CLOSED ATTESTATION_REJECTED {subject}"}
