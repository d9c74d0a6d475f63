"""Each page's blocks run from top to bottom, in a copy of the demo's workspace."""

import doctest
import json
import re
import shutil
from pathlib import Path

import pytest

from pipewhy_arrow.config.file import load_config
from tests.manual.pages import PAGES, ROOT, blocks, first
from tests.manual.shell import bash
from tests.pipelines import demo_copy, pipewhy, rows_of, the_demo

# By page, and by how the block starts.
NOT_RUN = {
    ("README", "python3 -m venv"): "It installs the package.",
    ("tutorial", "python3 -m venv"): "It installs the package.",
    ("sources", "import pipewhy_arrow"): "It needs a Spark session, as in tests/sources/test_spark.py.",
    ("sources", "python -m venv"): "It installs packages, and needs a cluster.",
    ("operations", "from airflow"): "It needs Airflow. test_recipes.py runs the task's command.",
    ("preview", "name: PipeWhy"): "It needs GitHub. test_recipes.py runs its last step.",
}
START_EMPTY = ("tutorial", "python")
# The reader's own files, which the lineage guide takes for granted.
GIVEN = {"events/orders.jsonl": "openlineage/orders.jsonl", "report.provn": "prov/report.provn"}
MINUTE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\dZ")


def run_sh(block, names):
    """A command must exit 0, or as its ``# exits N`` says."""
    script = re.sub(r" +# exits (\d).*", r" && exit 99 || test $? = \1", block.code)
    done = bash(f"set -eo pipefail; exec 2>&1\n{script}pwd", names["cwd"])
    assert done.returncode == 0, block.code + done.stdout
    *output, names["cwd"] = done.stdout.splitlines()
    if block.shown:
        shown = "\n".join(output).replace(names["cwd"], f"/path/to/{Path(names['cwd']).name}") + "\n"
        assert MINUTE.sub("TIME", shown) == MINUTE.sub("TIME", block.shown)


def run_sql(block, names):
    assert rows_of(pipewhy(names["cwd"], "sql", block.code, "--format", "json"))


def run_toml(block, names):
    folder = Path(names["cwd"]).with_name("config")
    folder.mkdir(exist_ok=True)
    (folder / "pipewhy.toml").write_text(block.code, encoding="utf-8")
    load_config(folder)


def run_pycon(block, names):
    test = doctest.DocTestParser().get_doctest(block.code, names, "the block", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    assert tuple(runner.run(test, clear_globs=False)) == (0, block.code.count(">>> "))
    names.update(test.globs)


RUNNERS = {
    "sh": run_sh,
    "sql": run_sql,
    "toml": run_toml,
    "pycon": run_pycon,
    "python": lambda block, names: exec(block.code, names),
    "json": lambda block, _: json.loads(block.code),
}


def to_run(page):
    listed = tuple(start for name, start in NOT_RUN if name == page)
    return [each for each in blocks(page) if each.language != "text" and not each.code.startswith(listed)]


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_a_page_runs(page, tmp_path, monkeypatch):
    root = tmp_path / "shop"
    if page in START_EMPTY:
        root.mkdir()
    else:
        demo_copy(root)
    if page == "README":
        (root / "pipewhy.toml").unlink()
    if page == "lineage":
        for name, fixture in GIVEN.items():
            (root / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / "fixtures" / fixture, root / name)
    monkeypatch.chdir(root)
    names = {"cwd": str(root)}
    for block in to_run(page):
        assert block.language in RUNNERS, f"Give it a language that is run, or list it:\n{block.code}"
        RUNNERS[block.language](block, names)


@pytest.mark.parametrize(("page", "start"), NOT_RUN)
def test_an_exemption_is_for_one_block(page, start):
    assert sum(block.code.startswith(start) for block in blocks(page)) == 1


def test_the_readme_shows_the_demo():
    _, result = the_demo()
    assert (result.exit_code, result.output) == (0, first("README", "text"))
