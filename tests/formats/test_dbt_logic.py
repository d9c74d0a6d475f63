"""One small project, taken through a series of real dbt runs."""

import shutil

import pytest

from pipewhy_arrow.formats.dbt.manifest import read_manifest
from pipewhy_arrow.logic.compare import LogicChange, compare_logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import NodeKind
from tests.logic.cases import FIXTURES

COSMETIC = [
    ("models/orders.sql", "select id, cents", "-- One row per order.\nSELECT\n  id,\n  cents"),
    ("models/prices.sql", "tags=['daily']", "tags=['hourly'], meta={'owner': 'etl'}, docs={'show': false}"),
    ("macros/money.sql", "%}100", "%}{# exact #}100"),
]
EDITS = [
    ("models/paid.sql", "cents > 0", "cents > 300"),
    ("macros/money.sql", "#}100", "#}10"),
    ("macros/money.sql", "id < 0", "id < 2"),
    ("models/tuned.sql", "select", "{{ config(materialized='view') }} select"),
]
STEPS = {
    "built": (["build"], []),
    "rebuilt": (["run", "--vars", "least: 1", "--exclude", "tuned"], COSMETIC),
    "parsed": (["parse"], []),
    "edited": (["compile"], EDITS),
    "edited_parsed": (["parse"], []),
}


@pytest.fixture(scope="module")
def project(dbt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace") / "shop"
    shutil.copytree(FIXTURES / "dbt_project", folder)
    for name, (command, edits) in STEPS.items():
        for file, old, new in edits:
            assert old in (folder / file).read_text()
            (folder / file).write_text((folder / file).read_text().replace(old, new))
        dbt(folder, *command)
        unread = shutil.ignore_patterns("compiled", "run", "*.msgpack")
        shutil.copytree(folder / "target", folder / name, ignore=unread)
    return folder


@pytest.fixture(scope="module")
def payloads(project):
    parser = Parser({})
    return {
        step: read_manifest(project / step / "manifest.json", "dbt", parser, project.parent) for step in STEPS
    }


def short(node):
    return node.name.rpartition(".")[2]


def having(payload, test):
    return {short(model.node) for model in payload.models if test(model)}


def changes(before, after):
    old = {model.node: model.logic for model in before.models}
    found = {
        short(model.node): compare_logic([old[model.node]], [model.logic], Parser({}))
        for model in after.models
        if model.logic
    }
    return {name: change for name, change in found.items() if change is not LogicChange.UNCHANGED}


@pytest.mark.parametrize("step", STEPS)
def test_lineage_is_the_same_after_any_command(step, payloads, project):
    payload = payloads[step]
    assert sorted(f"{short(edge.source)} > {short(edge.target)}" for edge in payload.dependencies) == [
        "amounts > finance",
        "fees > prices",
        "orders > amounts",
        "orders > chosen",
        "orders > history",
        "orders > hooked",
        "orders > tuned",
        "paid > orders",
        "payments > paid",
        "payments > versions",
        "rates > prices",
    ]
    locations = {edge.source.location for edge in payload.dependencies}
    assert locations == {None, project / "data" / "rates.csv", project / "data" / "fees.csv"}
    assert having(payload, lambda model: model.source) == {"payments", "rates"}
    assert having(payload, lambda model: model.node.kind is NodeKind.EPHEMERAL) == {"paid"}
    assert having(payload, lambda model: model.node.kind is NodeKind.EXPOSURE) == {"finance"}
    assert having(payload, lambda model: model.logic and model.logic.volatile) == {"stamped"}
    assert having(payload, lambda model: model.logic and model.logic.stateful) == {"history", "versions"}
    assert not payload.problems


def test_sql_that_varies_between_runs_is_no_edit(payloads):
    expected = {"chosen": LogicChange.RENDERED, "stamped": LogicChange.DATED}
    assert changes(payloads["built"], payloads["rebuilt"]) == expected


def test_cosmetic_changes_are_no_edit_without_compiled_sql(payloads):
    assert changes(payloads["built"], payloads["parsed"]) == {}
    assert changes(payloads["rebuilt"], payloads["parsed"]) == {}


@pytest.mark.parametrize("step", ["edited", "edited_parsed"])
def test_edits_of_ephemerals_macros_hooks_and_config(step, payloads):
    found = changes(payloads["built"], payloads[step])
    edited = {name for name, change in found.items() if change is LogicChange.EDITED}
    assert edited == {"paid", "orders", "amounts", "hooked", "tuned"}


def test_uncompiled_sql_is_opaque_only_if_it_depends_on_the_run(payloads):
    assert having(payloads["built"], lambda model: model.logic and model.logic.opaque) == set()
    assert having(payloads["parsed"], lambda model: model.logic and model.logic.opaque) == {"chosen"}


def test_only_a_real_build_gives_a_new_token(payloads):
    built, rebuilt = (
        {short(m.node): m.build for m in payloads[step].models} for step in ("built", "rebuilt")
    )
    assert all(built[name] for name in ("orders", "payments", "versions", "tuned"))
    assert rebuilt["orders"] not in (None, built["orders"])
    assert rebuilt["tuned"] is rebuilt["payments"] is None
    for step in ("parsed", "edited"):
        assert having(payloads[step], lambda model: model.build) == set()
