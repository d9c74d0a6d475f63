"""What the ledger records has the effect that the record model gives it."""

import json

import pytest

from pipewhy_arrow import InvalidInputError, RuleError, Workspace
from pipewhy_arrow.history.ledger import read_ledger
from pipewhy_arrow.ledger.identity.misses import repeated_misses
from tests.pipelines import demo_copy
from tests.workspace.stating import limits


@pytest.fixture
def shop(tmp_path):
    return demo_copy(tmp_path / "shop")


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "pipewhy.toml").touch()
    return Workspace(tmp_path)


def rows(answer, *names):
    return [tuple(row[name] for name in names) for row in answer.batch.to_pylist()]


def reached(answer):
    return {name.rpartition(".")[2] for name in answer.batch["dataset"].to_pylist()}


def test_a_rejected_perimeter_is_not_complete_until_it_is_attested_again(shop):
    def coverage():
        answers = shop.trace("orders"), shop.impact("orders"), shop.why()
        return {
            (each.metadata.context["graph"]["coverage"], "GRAPH_INCOMPLETE" in limits(each))
            for each in answers
        }

    shop.lineage_declare("perimeter", "p", {"world": "closed"})
    shop.lineage_declare("steward", "s")
    assert coverage() == {("COMPLETE_WITHIN_SCOPE", False)}
    shop.lineage_attest("p", "rejected", note="edges are missing")
    assert coverage() == {("PARTIAL", True)}
    assert "a steward rejected the lineage of p" in " ".join(str(shop.why()).split())
    shop.lineage_attest("p", "confirmed")
    assert coverage() == {("COMPLETE_WITHIN_SCOPE", False)}


MADE, READ = "a,b,1,1,2026-02-01T00:00:00Z\n", "b,c,1,1,2026-01-01T00:00:00Z\n"


@pytest.mark.parametrize(
    ("files", "refused"), [([MADE + READ], "b -> c"), ([MADE, READ], "b -> c"), ([READ, MADE], "a -> b")]
)
def test_assert_refuses_what_validate_would_hold_and_records_that(empty, files, refused):
    found, path = [], empty.root / "stated.csv"
    for lines in files:
        path.write_text(f"source,target,source_version,target_version,event_at\n{lines}")
        answer = empty.lineage_assert(file=path)
        found += rows(answer, "verdict", "rule", "outcome")
    assert found == [("ADDED", None, "PASS"), ("REFUSED", "made-before-used", "FAIL")]
    assert (answer.exit_code, answer.metadata.context["outcome"]) == (1, "FAIL")
    recorded = empty.sql("SELECT * FROM violations JOIN documents USING (document_id)")
    assert rows(recorded, "rule", "handling", "statements", "name") == [
        ("made-before-used", "REJECTED", [refused], answer.metadata.context["document"])
    ]
    assert (empty.lineage_validate().exit_code, empty.verify().exit_code) == (0, 0)
    assert len(empty.sql("FROM assertions").batch) == 1


def test_one_statement_gets_its_provisional_outcome(shop):
    cycle = shop.lineage_assert("f", "f", source_version="7", target_version="7")
    assert (cycle.exit_code, rows(cycle, "verdict", "rule")) == (1, [("REFUSED", "version-cycle")])
    warned = shop.lineage_assert("orders", "sheet")
    assert rows(warned, "outcome", "warnings") == [("QUALIFIED", ["unresolved-end"])]
    with pytest.raises(RuleError, match="version-cycle"):
        pins = {"source_version": "7", "target_version": "7"}
        shop.lineage_supersede(rows(warned, "assertion_id")[0][0], "f", "f", reason="r", agent="me", **pins)


def test_a_waiver_needs_the_steward(empty):
    empty.lineage_declare("steward", "finance")
    empty.lineage_assert("a", "b", source_version="7", target_version="7")
    empty.lineage_stitch("a", "b")
    with pytest.raises(RuleError, match="Only finance can waive"):
        empty.lineage_waive(0, role="intern", reason="x")
    assert rows(empty.lineage_waive(0, role="finance", reason="x"), "role") == [("finance",)]


def test_a_producer_writes_its_registered_schema(empty):
    empty.lineage_declare("producer", "etl", {"schema": "1"})
    for producer in ({"producer": "etl"}, {}):
        with pytest.raises(RuleError, match="is registered with the schema"):
            empty.lineage_assert("a", "b", producer_schema="9", **producer)
    assert rows(empty.lineage_assert("a", "b", producer="etl", producer_schema="1"), "verdict") == [
        ("ADDED",)
    ]


def test_a_prefix_has_one_owner(empty):
    empty.lineage_declare("namespace", "a", {"authority": "A", "prefixes": "acme"})
    empty.lineage_declare("namespace", "a", {"authority": "A", "prefixes": ["acme", "more"]})
    for prefix, why in (("ACME", "belongs to 'a'"), ("prov", "is reserved")):
        with pytest.raises(RuleError, match=why):
            empty.lineage_declare("namespace", "b", {"authority": "B", "prefixes": prefix})
    assert rows(empty.lineage_declare("namespace"), "name") == [("a",)]
    config = '[[governance.namespaces]]\nname = "b"\nauthority = "B"\nprefixes = "acme"\n'
    (empty.root / "pipewhy.toml").write_text(config)
    with pytest.raises(RuleError, match="belongs to 'a'"):
        empty.lineage_declare("namespace")


def test_a_field_id_is_unique_in_its_table_and_resolves(shop):
    shop.lineage_describe("orders.amount", field_id="7")
    with pytest.raises(RuleError, match="field ID of amount"):
        shop.lineage_describe("orders.id", field_id="7")
    amount = [("shop.main.orders.amount", "MASTER_ID")]
    assert rows(shop.lineage_resolve("7"), "name", "rule") == amount
    shop.lineage_describe("raw_payments.amount", field_id="7")
    assert rows(shop.lineage_resolve("orders.7"), "name", "rule") == amount
    both = ["shop.main.orders.amount", "shop.main.raw_payments.amount"]
    assert rows(shop.lineage_resolve("7"), "cause", "candidates") == [("AMBIGUOUS", both)]
    shop.lineage_describe("orders.amount", field_id="8")
    shop.lineage_describe("orders.id", field_id="7")
    assert rows(shop.lineage_resolve("orders.7"), "name") == [("shop.main.orders.id",)]


def test_a_collection_has_its_members_edges_and_no_path_from_one_member_to_another(empty):
    for edge in ("in1 m1", "m1 out1", "in2 m2", "m2 out2", "feed series", "series report", "years archive"):
        empty.lineage_assert(*edge.split())
    empty.lineage_describe("series", collection="series", members=["m1", "m2"])
    empty.lineage_describe("years", collection="series", members=["series"])
    whole = {"out1", "out2", "report"}
    assert reached(empty.trace("series")) == reached(empty.impact("series")) == whole
    assert reached(empty.trace("years")) == whole | {"archive"}
    assert reached(empty.trace("series", up=True)) == {"in1", "in2", "feed"}
    assert reached(empty.trace("in1")) == {"m1", "out1", "series", "report", "years", "archive"}
    assert reached(empty.trace("feed")) == whole | {"series", "years", "archive"}
    assert "COLLECTION_ROLLED_UP" in limits(empty.trace("series")) - limits(empty.trace("m1"))


def test_an_edge_of_a_failed_run_or_a_manual_step_is_marked(empty):
    empty.lineage_assert("a", "b", run="r1", outcome="fail", method="observed", manual_step="yes")
    empty.lineage_assert("b", "c", run="r2", outcome="abort")
    empty.lineage_assert("c", "d", run="r3", outcome="fail")
    empty.lineage_assert("c", "d", run="r4", outcome="complete")
    answer = empty.trace("a")
    assert rows(answer, "caveats") == [(["RUN_FAILED MANUAL_STEP"],), (["RUN_FAILED"],), ([None],)]
    assert {"RUN_FAILED", "MANUAL_STEPS"} <= limits(answer) - limits(empty.trace("c"))
    assert "RUN_FAILED MANUAL_STEP" in str(answer)


def test_a_lookup_that_stays_unresolved_opens_a_gap_until_it_resolves(empty):
    def gaps():
        found = rows(empty.lineage_coverage(), "gap", "subject", "state")
        return [row[1:] for row in found if row[0] == "UNRESOLVED_LOOKUP"]

    empty.lineage_declare("perimeter", "p")
    empty.lineage_resolve("nothing")
    assert gaps() == []
    empty.lineage_resolve("nothing")
    assert gaps() == [("nothing", "OPEN")]
    opened = read_ledger(empty.root)
    assert repeated_misses(opened.ledger, opened.namespace, opened.now_ns + 31 * 86_400 * 10**9) == {}
    empty.lineage_assert("nothing", "b")
    assert gaps() == [("nothing", "CLOSED")]


def test_a_table_can_be_dropped_but_not_retyped(shop):
    answer = shop.impact("stg_payments", drop=True)
    effects = {name.rpartition(".")[2]: effect for name, effect in rows(answer, "dataset", "effect")}
    assert (effects["orders"], effects["customers"]) == ("INPUT_DROPPED", "DOWNSTREAM")
    stated = shop.sql("SELECT name, change_type FROM impact_statements JOIN nodes USING (artifact_id)")
    assert rows(stated, "name", "change_type") == [("shop.main.stg_payments", "DROP")]
    with pytest.raises(InvalidInputError, match="not a column"):
        shop.impact("orders", retype="INT")


class Teams:
    def __init__(self, folder):
        for name in "abc":
            (folder / name).mkdir()
            (folder / name / "pipewhy.toml").touch()
        self.folder, self.sent = folder, []
        self.a, self.b, self.c = (Workspace(folder / name) for name in "abc")

    def payload(self, sender=None, *nodes):
        path = self.folder / f"{len(self.sent)}.arrow"
        self.sent.append((sender or self.a).lineage_export(*nodes))
        path.write_bytes(self.sent[-1].data)
        return path


@pytest.fixture
def teams(tmp_path):
    return Teams(tmp_path)


def held(workspace):
    return rows(workspace.sql("FROM assertions"), "source_name", "state", "supersedes_id")


def test_corrections_reach_the_other_team_and_the_next(teams):
    a, b, c = teams.a, teams.b, teams.c
    a.lineage_assert("orders", "board")
    a.lineage_assert("costs", "board")
    first = teams.payload()
    b.lineage_import(first)
    c.lineage_import(teams.payload(b))
    a.lineage_retract(0, reason="wrong", agent="me")
    a.lineage_supersede(1, confidence="high", reason="checked", agent="me")
    second = teams.payload()
    assert rows(b.lineage_import(second), "outcome", "records") == [("TAKEN", 1), ("WITHDRAWN", 2)]
    c.lineage_import(teams.payload(b))
    expected = [("orders", "RETRACTED", None), ("costs", "SUPERSEDED", None), ("costs", "ASSERTED", 1)]
    assert held(a) == held(b) == held(c) == expected
    assert [b.lineage_import(path).exit_code for path in (first, second)] == [0, 0]
    assert held(b) == expected
    a.lineage_assert("orders", "board")
    b.lineage_import(teams.payload())
    assert held(b) == [*expected, ("orders", "ASSERTED", None)]


def test_a_retraction_travels_though_another_has_cut_it_off_the_scope(teams):
    a, b = teams.a, teams.b
    for edge in ("feed raw", "raw orders", "orders board", "private raw"):
        if edge == "private raw":
            b.lineage_import(teams.payload(a, "board"))
        a.lineage_assert(*edge.split())
    for id_ in (0, 2, 3):
        a.lineage_retract(id_, reason="wrong", agent="me")
    teams.payload(a, "board")  # This one is lost on its way.
    b.lineage_import(teams.payload(a, "board"))
    assert held(b) == [("feed", "RETRACTED", None), ("raw", "ASSERTED", None), ("orders", "RETRACTED", None)]
    assert b"private" not in teams.sent[-1].data


def test_an_old_payload_that_arrives_late_brings_nothing_back(teams):
    teams.a.lineage_assert("orders", "board")
    first = teams.payload()
    teams.a.lineage_retract(0, reason="wrong", agent="me")
    teams.b.lineage_import(teams.payload())
    assert rows(teams.b.lineage_import(first), "outcome", "records") == [("TAKEN", 0), ("WEAK", 1)]
    assert held(teams.b) == []


def test_a_retraction_finds_a_copy_whose_names_are_withheld_by_now(teams):
    teams.a.lineage_assert("orders", "board")
    teams.b.lineage_import(teams.payload())
    teams.a.lineage_retract(0, reason="wrong", agent="me")
    teams.a.lineage_declare("classification", "c", {"level": "restricted", "redact": "names"})
    teams.b.lineage_import(teams.payload())
    assert held(teams.b) == [("orders", "RETRACTED", None)]


def test_a_retraction_finds_copies_that_an_earlier_release_imported(teams, monkeypatch):
    for confidence in ("low", "high"):
        teams.a.lineage_assert("orders", "board", confidence=confidence)
    with monkeypatch.context() as patch:
        patch.setattr("pipewhy_arrow.ledger.exchange.relays.Relays.note", lambda *_: None)
        teams.b.lineage_import(teams.payload())
    teams.a.lineage_retract(edge=("orders", "board"), reason="wrong", agent="me")
    teams.b.lineage_import(teams.payload())
    assert held(teams.b) == [("orders", "RETRACTED", None)] * 2


def test_a_payload_names_the_last_one_of_the_same_request(teams):
    teams.a.lineage_assert("orders", "board")
    first = teams.a.lineage_export().metadata.context
    teams.a.lineage_retract(0, reason="wrong", agent="me")
    other = teams.a.lineage_export(profile="mermaid")
    second = teams.a.lineage_export().metadata.context
    assert (first["follows"], other.metadata.context["follows"], second["follows"]) == (
        None,
        None,
        first["name"],
    )
    assert "CORRECTIONS_LEFT_OUT" in limits(other)
    links = "SELECT new.sequence AS a, old.sequence AS b FROM documents new JOIN documents old"
    assert rows(teams.a.sql(f"{links} ON new.supersedes_id = old.document_id"), "a", "b") == [(3, 1)]


def test_unknown_facets_are_relayed_only_with_values_and_never_their_secrets(empty):
    signed = {"_producer": "https://example.com/p", "_schemaURL": "https://example.com/s.json"}

    def event(day, tier, **more):
        own = {"acme_tier": signed | {"tier": tier, "password": "QQsecret"}}
        return {
            "eventType": "COMPLETE",
            "eventTime": f"2026-01-0{day}T00:00:00Z",
            "producer": signed["_producer"],
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {"runId": f"0190a1b2-0000-7000-8000-00000000000{day}", "facets": {"acme_run": signed}},
            "job": {"namespace": "etl", "name": "load", "facets": {"acme_job": signed | {"team": [1, None]}}},
            "inputs": [{"namespace": "lake", "name": "feed", "facets": {"acme_feed": signed}}],
            "outputs": [{"namespace": "lake", "name": "landed", "facets": own | more}],
        }

    def exported(**options):
        return empty.lineage_export(profile="openlineage", **options).data.decode()

    events = [event(2, "gold"), event(1, "tin", dataQualityMetrics=signed | {"max": "QQvalue"})]
    (empty.root / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    empty.lineage_import(empty.root / "events.jsonl")
    default = empty.lineage_export(profile="openlineage")
    assert [word for word in ("acme_", "gold", "QQ") if word.encode() in default.data] == []
    assert limits(default) & {"FACETS_LEFT_OUT", "FACETS_RELAYED"} == {"FACETS_LEFT_OUT"}
    assert b"leaves out 5 facets" in default.data
    text = exported(values=True)
    (job,) = (each for each in map(json.loads, text.splitlines()) if "job" in each)
    assert job["outputs"][0]["facets"]["acme_tier"] == signed | {"tier": "gold", "password": "***"}
    assert job["job"]["facets"]["acme_job"] == signed | {"team": [1, None]}
    assert ("acme_run" in text, "acme_feed" in text, "QQsecret" in text) == (True, True, False)
    assert ("QQvalue" in text, "FACETS_RELAYED" in text, "FACETS_LEFT_OUT" in text) == (True, True, False)
    empty.lineage_declare("classification", "c", {"level": "restricted", "subjects": "feed"})
    assert "acme_" not in exported(values=True)
    assert "acme_tier" in exported(redaction="restricted", values=True)
