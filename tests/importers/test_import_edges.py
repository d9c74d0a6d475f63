"""Imports at their edges: separate arrivals, bad neighbours, far times and secrets."""

import json

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.schema.secrets import mask_json
from tests.importers.test_import_openlineage import event, table


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "pipewhy.toml").touch()
    return Workspace(tmp_path)


def take(workspace, text):
    path = workspace.root / "lineage.txt"
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return workspace.lineage_import(path)


def test_two_tables_in_one_folder_stay_two_when_they_arrive_apart(workspace):
    link = {"identifiers": [{"namespace": "s3://lake", "name": "warehouse", "type": "LOCATION"}]}
    for number in (1, 2):
        take(workspace, event([f"in{number}"], [table(f"t{number}", symlinks=link)], run=number))
    assert [workspace.trace(name, up=True).batch["dataset"].to_pylist() for name in ("t1", "t2")] == [
        ["in1"],
        ["in2"],
    ]


@pytest.mark.parametrize("first", [None, 5, "text"])
def test_a_bad_first_element_costs_only_itself(workspace, first):
    assert take(workspace, [first, event(["a"], ["b"])]).exit_code == 1
    assert workspace.sql("FROM assertions").batch.num_rows == 1


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("profile", ["prov-json", "dcat"])
def test_a_time_past_the_year_9999_is_unknown(workspace, profile):
    taken = take(workspace, event(["a"], ["b"], eventTime="9999-12-31T23:59:59-05:00"))
    assert "WEAK" in taken.batch["outcome"].to_pylist()
    assert workspace.lineage_export(profile=profile).data


def test_a_password_in_an_iri_is_not_stored(workspace):
    take(
        workspace,
        "<http://example.org/b> <http://www.w3.org/ns/prov#wasDerivedFrom> <postgres://app:hunter2@db/t> .",
    )
    texts = workspace.sql("FROM texts").batch["text"].to_pylist()
    assert "postgres://db/t" in texts
    assert "hunter2" not in "".join(texts)


@pytest.mark.parametrize(
    "value",
    [
        [["spark.hadoop.fs.s3a.secret.key", "hunter2"]],
        {"AIRFLOW__CORE__FERNET_KEY": "hunter2"},
        "host=db password = hunter2",
        "curl -u app:hunter2 somewhere",
        "app:hunter2@tcp(db:3306)/shop",
        "postgresql://app:1234/hunter2@db/shop",
    ],
)
def test_more_shapes_of_secret(value):
    assert "hunter2" not in json.dumps(mask_json(value))
