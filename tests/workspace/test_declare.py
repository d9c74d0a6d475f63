import json
import time

import pytest

from pipewhy_arrow.history.ledger import read_ledger
from pipewhy_arrow.ledger.governance import in_force as governance
from pipewhy_arrow.schema.ledger_codes import Classification
from pipewhy_arrow.schema.tables.ledger_governance import TABLES
from pipewhy_arrow.schema.tables.records import DOCUMENTS
from tests.pipelines import Pipeline, rows_of, scanned_shop
from tests.record_model.documents import is_intact
from tests.record_model.governance import produce

DAY_NS = 86_400 * 10**9


def section(kind, **keys):
    return f"[[governance.{kind}]]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in keys.items()
    )


@pytest.fixture
def pipeline(tmp_path):
    return scanned_shop(tmp_path)


def opened(pipeline, *names):
    state = read_ledger(pipeline.root)
    return state.ledger, [state.directory().one(name) for name in names]


def test_every_element_gets_a_value_and_a_rescan_adds_nothing(pipeline):
    produce(pipeline)
    ledger, _ = opened(pipeline)
    for spec in TABLES:
        for name in (column.plain_name or column.name for column in spec.columns if column.elements):
            values = pipeline.query(f'SELECT "{name}" FROM {spec.kind.removeprefix("ledger_")}')
            assert any(value not in (None, [], "UNKNOWN") for (value,) in values), name
    assert all(is_intact(ledger, id_) for id_ in range(ledger.table(DOCUMENTS).num_rows))
    pipeline.scan()
    assert opened(pipeline)[0].position == ledger.position


def test_the_config_is_kept_as_linked_revisions(pipeline):
    for config in (section("perimeters", name="p"), section("perimeters", name="p", world="closed"), ""):
        pipeline.configure(config)
        pipeline.scan()
    assert pipeline.query(
        "SELECT sequence, world, withdrawn, supersedes_id IS NOT NULL "
        "FROM perimeters JOIN documents USING (document_id) ORDER BY 1"
    ) == [(1, "OPEN", False, False), (2, "CLOSED", False, True), (3, "CLOSED", True, True)]


def test_a_read_sees_the_config_and_records_nothing(pipeline):
    pipeline.configure(section("stewards", name="finance"))
    assert [row["name"] for row in rows_of(pipeline.run("lineage", "declare", "--format", "json"))] == [
        "finance"
    ]
    assert pipeline.query("SELECT * FROM stewards") == []


def test_a_commands_declaration_outlasts_scans_until_withdrawn(pipeline):
    for _ in range(2):
        assert pipeline.run("lineage", "declare", "producer", "etl", "schema=v=1").exit_code == 0
    pipeline.scan()
    assert governance.registered_producers(opened(pipeline)[0])["etl"] == "v=1"
    assert pipeline.run("lineage", "declare", "producer", "etl", "--withdraw").exit_code == 0
    assert "etl" not in governance.registered_producers(opened(pipeline)[0])
    assert pipeline.query("SELECT withdrawn FROM producers") == [(False,), (True,)]


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("declare owner x", "vocabulary rule"),
        ("declare producer x", "Add schema=VALUE"),
        ("declare perimeter x world=flat", '"closed"'),
        ("declare perimeter x wrld=open", "Did you mean 'world'?"),
        ("declare perimeter x raw", "not KEY=VALUE"),
        ("declare risk x subjects=raw until=2030-01-01T00:00", "no zone offset"),
        ("declare steward finance --withdraw", "Change it there"),
        ("declare steward x --withdraw", "No steward is named"),
        ("attest totals confirmed", "nobody is accountable"),
        ("attest raw rejected", "needs a reason"),
        ("attest raw confirmed --role sales", "in the care of finance"),
        ("coverage x", "No perimeter is named"),
    ],
)
def test_a_refusal_says_why_and_records_nothing(pipeline, command, says):
    pipeline.configure(section("stewards", name="finance", subjects="raw"))
    position = opened(pipeline)[0].position
    result = pipeline.run("lineage", *command.split())
    assert (result.exit_code, opened(pipeline)[0].position) == (2, position)
    assert says in " ".join(result.stderr.split())


def test_a_subject_that_selects_nothing_is_pointed_out(pipeline):
    assert (
        "no dataset is selected by aw"
        in pipeline.run("lineage", "declare", "steward", "s", "subjects=aw").stdout
    )


def test_why_shows_the_most_specific_steward(pipeline):
    pipeline.execute("UPDATE raw SET amount = 1 WHERE id = 3")
    pipeline.scan()
    claims = {"ingest": "raw", "all": "*", "shop": "shop.main.*a*"}
    pipeline.configure("".join(section("stewards", name=n, subjects=s) for n, s in claims.items()))
    owners = {row["short_name"]: row["owner"] for row in pipeline.workspace.why().batch.to_pylist()}
    assert owners == {"raw": "ingest", "staged": "shop", "totals": "shop", "counts": "all"}
    assert ["owner", "ingest"] in [line.split() for line in pipeline.run("why").stdout.splitlines()]


@pytest.mark.parametrize(
    ("said", "owner"),
    [
        ({"meta": {"owner": "analyst"}, "config": {"group": "money"}}, "analyst"),
        ({"config": {"group": "money"}}, "money@example.com"),
        ({"source_meta": {"owner": "ingest"}}, "ingest"),
        ({"meta": {"owner": 7}}, None),
    ],
)
def test_dbt_names_the_owner_until_it_stops(tmp_path, said, owner):
    pipeline = Pipeline(tmp_path, '[lineage]\ndbt = "manifest.json"\n')
    pipeline.execute("CREATE TABLE raw AS SELECT 1 AS id")
    groups = {"group.shop.money": {"name": "money", "owner": {"name": None, "email": "money@example.com"}}}
    for extra, expected in ((said, owner), ({}, None)):
        seed = {"resource_type": "seed", "name": "raw", "database": "shop", "schema": "main", **extra}
        manifest = {"metadata": {}, "nodes": {"seed.shop.raw": seed}, "groups": groups}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        pipeline.scan()
        assert pipeline.workspace.why().batch["owner"].to_pylist() == [expected]


def test_the_longest_obligation_holds_until_it_ends(pipeline):
    pipeline.configure(
        section("obligations", name="long", retention="1y", subjects="raw")
        + section("obligations", name="short", retention="30d", subjects=["raw", "tot*"])
    )
    ledger, ids = opened(pipeline, "raw.amount", "totals", "counts")
    for days, expected in ((29, ["long", "short", None]), (31, ["long", None, None]), (367, [None] * 3)):
        held = governance.retained_until(ledger, ids, time.time_ns() + days * DAY_NS)
        assert [held[id_].obligation if id_ in held else None for id_ in ids] == expected


def test_redaction_applies_below_the_level(pipeline):
    pipeline.configure(
        section("classifications", name="c", level="confidential", subjects="raw", redact="logic")
    )
    ledger, ids = opened(pipeline, "raw.amount", "totals")
    hidden = {
        (level, part): mask[ids].tolist()
        for level in Classification
        for part, mask in governance.redaction_rules(ledger, level).items()
        if mask.any()
    }
    assert hidden == {("PUBLIC", "LOGIC"): [True, False], ("INTERNAL", "LOGIC"): [True, False]}


def test_perimeter_status(pipeline):
    ledger, ids = opened(pipeline, "raw.id", "staged", "totals")
    assert set(governance.perimeter_status(ledger)) == {"UNDECLARED"}
    pipeline.configure(section("perimeters", name="p", subjects=["RAW", "staged"], opaque="staged"))
    assert governance.perimeter_status(opened(pipeline)[0])[ids].tolist() == ["INSIDE", "OPAQUE", "OUTSIDE"]


@pytest.mark.parametrize(
    ("keys", "broken", "coverage"),
    [
        ({"world": "closed"}, False, "COMPLETE_WITHIN_SCOPE"),
        ({"world": "closed"}, True, "PARTIAL"),
        ({"world": "open"}, False, "UNKNOWN"),
        ({"world": "closed", "subjects": "raw"}, False, "UNKNOWN"),
        ({"world": "closed", "opaque": "raw"}, False, "UNKNOWN"),
    ],
)
def test_only_a_closed_world_over_everything_is_complete(pipeline, keys, broken, coverage):
    if broken:
        pipeline.write(bad="SELECT FROM (((")
        pipeline.scan()
    pipeline.configure(section("perimeters", name="p", **keys))
    assert pipeline.workspace.why().metadata.context["graph"]["coverage"] == coverage


def test_a_redacted_name_stays_out_although_the_config_has_it(pipeline):
    pipeline.configure(
        section("perimeters", name="totals", subjects="totals")
        + section("stewards", name="s", subjects="totals")
    )
    pipeline.scan()
    erase = ["lineage", "dispose", "totals", "--mode", "redact", "--reason", "request", "--role", "s"]
    assert pipeline.run(*erase).exit_code == 0
    pipeline.scan()
    position = opened(pipeline)[0].position
    pipeline.scan()
    assert opened(pipeline)[0].position == position
    assert "totals" not in pipeline.run("lineage", "declare").stdout
    assert pipeline.workspace.lineage_coverage().batch["total"].to_pylist()[0] == 1
