"""The recipes' own commands, taken from the pages. Airflow and GitHub Actions themselves are not run."""

import ast
import shutil
from pathlib import Path

import duckdb
import pytest
import yaml

from pipewhy_arrow import Workspace
from tests.end_to_end.test_dbt import PROJECT, edit
from tests.manual.pages import first
from tests.manual.shell import bash


def airflow_task(root, run):
    dag = ast.parse(first("operations", "python"))
    (command,) = (line.value.value for line in dag.body if isinstance(line, ast.Assign))
    return bash(command, root, RUN=run, DAY="2026-01-31 00:00:00+00:00")


def test_the_airflow_task_fails_until_the_incident_is_resolved(tmp_path):
    (tmp_path / "pipewhy.toml").write_text(
        '[[sources]]\nuri = "shop.duckdb"\n[incidents]\nrecurrence_window = "24h"\n'
    )
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        shop.execute("CREATE TABLE payments AS SELECT range AS id, 5 AS amount FROM range(3)")
    assert airflow_task(tmp_path, "first").returncode == 3
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        shop.execute("UPDATE payments SET amount = 500 WHERE id = 1")
    found = airflow_task(tmp_path, "manual__2026-01-31T09:00:00+00:00")
    assert (found.returncode, "amount 5 -> 500" in found.stdout) == (1, True)
    assert "payments" in (tmp_path / "reports/manual__2026-01-31T09:00:00+00:00.html").read_text()
    assert airflow_task(tmp_path, "again").returncode == 1
    Workspace(tmp_path).resolve_incident(1)
    assert airflow_task(tmp_path, "resolved").returncode == 0


def test_the_airflow_task_fails_on_a_bad_config(tmp_path):
    (tmp_path / "pipewhy.toml").write_text("[[sources")
    assert airflow_task(tmp_path, "first").returncode == 2


def commit(root):
    done = bash("git add . && git -c user.name=ci -c user.email=ci@example.com commit -qm change", root)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def project(tmp_path):
    """A dbt project one folder down in a repository."""
    root = shutil.copytree(PROJECT, tmp_path / "a repository/shop")
    (root / "warehouse").mkdir(exist_ok=True)
    bash("git init", root.parent)
    commit(root)
    return root


def workflow_step(project, temporary, dbt):
    def warm_dbt(arguments, _):
        try:
            dbt(Path.cwd(), *arguments)
        except RuntimeError as error:
            return 2, b"", str(error).encode()
        return 0, b"dbt's log\n", b""

    step = yaml.safe_load(first("preview", "yaml"))["jobs"]["data"]["steps"][-1]
    summary = temporary / "summary.md"
    summary.touch()
    done = bash(f"set -e\n{step['run']}", project, {"dbt": warm_dbt}, GITHUB_STEP_SUMMARY=summary)
    return done, summary.read_text()


def test_the_pull_request_check_names_the_edited_model(project, tmp_path, dbt):
    edit(project / "models/orders.sql", "sum(amount)", "sum(amount * 2)")
    commit(project)
    done, markdown = workflow_step(project, tmp_path, dbt)
    assert done.returncode == 0, done.stderr
    assert markdown.startswith("### 2 models would change")
    assert "**orders** · edited" in markdown
    assert "amount * 2" in markdown


def test_a_failed_build_is_no_answer(project, tmp_path, dbt):
    edit(project / "dbt_project.yml", "profile: shop", "profile: absent")
    commit(project)
    edit(project / "models/orders.sql", "sum(amount)", "sum(amount * 2)")
    commit(project)
    done, markdown = workflow_step(project, tmp_path, dbt)
    assert (done.returncode, markdown, "absent" in done.stderr) == (2, "", True)
