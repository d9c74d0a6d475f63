"""The classifier on two states that share no ledger, and that have no order in time."""

import pytest

from pipewhy_arrow.config.dataset_settings import settings_for
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.pair import Evidence, StatePair
from pipewhy_arrow.findings.state import matched_by_name
from pipewhy_arrow.findings.table import findings
from pipewhy_arrow.history.evidence import OnDemand
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.candidates import divergence_candidates
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.store.store import Store
from tests.pipelines import Pipeline, roles_of


def scanned(root, report, total, *others):
    root.mkdir()
    pipeline = Pipeline(root)
    for table in (*others, "raw"):
        pipeline.execute(f"CREATE TABLE {table} AS SELECT range AS id, range * 10 AS amount FROM range(9)")
    pipeline.write(
        totals=f"SELECT {total} AS total FROM raw", **{report: "SELECT total + 1 AS n FROM totals"}
    )
    pipeline.build()
    pipeline.scan()
    with Store(root).read() as reader:
        return History(reader).state(1)


@pytest.mark.parametrize("backwards", [False, True])
def test_two_workspaces_are_classified_through_a_mapping_of_their_names(tmp_path, backwards):
    prod = scanned(tmp_path / "prod", "report", "min(amount)", "audit")
    dev = scanned(tmp_path / "dev", "dev_report", "max(amount)")
    names = {"shop.main.report": "shop.main.dev_report"}
    if backwards:
        before, after = matched_by_name(dev, prod, {new: old for old, new in names.items()})
    else:
        before, after = matched_by_name(prod, dev, names)
    seen = after.snapshot.observations
    index, config = LineageIndex(project(after.ledger, seen.context.namespace)), load_config(tmp_path / "dev")
    evidence = Evidence(Parser({}), OnDemand(lambda _: settings_for(config, "")), OnDemand(lambda _: None))
    divergence = divergence_candidates(index, before.snapshot.observations, seen)
    pair = StatePair(before, after, index, divergence, evidence)

    roles = roles_of(findings(pair, Classifier(pair).judge()).batch({}, {}).to_pylist())

    assert roles.pop("totals") == "ENTRY_POINT LOGIC_CHANGED"
    assert "UPSTREAM_CHANGED" in roles.pop("report" if backwards else "dev_report")
    assert roles == ({} if backwards else {"audit": "POSSIBLE_ENTRY_POINT NO_LINEAGE"})
