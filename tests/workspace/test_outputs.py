"""No command writes its output over a source, a lineage file, the config or the store."""

import click
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.cli.main import main
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.pipelines import pipewhy, scanned_shop

SOURCES = '[[sources]]\nuri = "data"\nexclude = ["notes"]\n[[sources]]\nuri = "feeds/*.csv"\n'
READ_OR_KEPT = [
    "shop.duckdb",
    "data/rates.csv",
    "data/sales/day=1/part.csv",
    "feeds/fx.csv",
    "models/totals.sql",
    "pipewhy.toml",
    ".pipewhy/catalog.sqlite",
]


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "shop"
    root.mkdir()
    scanned_shop(root).configure(SOURCES)
    for name in [*READ_OR_KEPT[1:4], "data/notes.csv"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("id\n1\n")
    return root


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def with_output(command=main, path=()):
    if any("--output" in each.opts for each in command.params):
        yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from with_output(below, (*path, name))


def test_every_command_refuses_before_it_runs(root):
    before, commands = contents(root), list(with_output())
    assert len(commands) > 25
    for path, command in commands:
        needed = []
        for each in filter(lambda each: each.required, command.params):
            value = {"profile": "arrow"}.get(each.name) or getattr(each.type, "choices", ["1"])[0]
            value = root / "models" if isinstance(each.type, click.Path) and each.type.exists else value
            needed += [*each.opts[:1] * isinstance(each, click.Option), *[value] * max(each.nargs, 1)]
        result = pipewhy(root, *path, *needed, "--output", root / "shop.duckdb")
        assert (result.exit_code, "`pipewhy scan` reads" in result.stderr) == (2, True), (path, result.stderr)
    assert contents(root) == before


@pytest.mark.parametrize("name", READ_OR_KEPT)
def test_a_file_is_refused_by_any_path_that_leads_to_it(root, name):
    outside = root.parent
    (outside / "soft").symlink_to(root / name)
    (outside / "hard").hardlink_to(root / name)
    (outside / "folder").symlink_to(root)
    before = contents(root)
    for output in (root / name, outside / "soft", outside / "hard", outside / "folder/data/.." / name):
        assert pipewhy(root, "snapshots", "-o", output).exit_code == 2
        with pytest.raises(
            InvalidInputError, match=r"^\S+ is (data|lineage|a workspace's config|inside the store)"
        ):
            Workspace(root).report(output)
    assert contents(root) == before


@pytest.mark.parametrize("name", ["data/sales/day=1/more.csv", "shop.duckdb.wal", ".pipewhy/files/new"])
def test_a_new_file_may_not_join_a_table_or_the_store(root, name):
    assert pipewhy(root, "snapshots", "-o", root / name).exit_code == 2
    assert not (root / name).exists()


@pytest.mark.parametrize("write", [Workspace.export, Workspace.archive_incidents])
def test_a_folder_may_not_be_written_into_the_store_through_a_link(root, write):
    (root / "link").symlink_to(root / ".pipewhy/files")
    with pytest.raises(InvalidInputError, match="inside the store"):
        write(Workspace(root), root / "link/out")


@pytest.mark.parametrize("name", ["out.csv", "data/why.md", "data/notes.csv", "feeds/why.json"])
def test_other_files_are_written_and_replaced(root, name):
    assert [pipewhy(root, "snapshots", "-o", root / name).exit_code for _ in range(2)] == [0, 0]
    assert "snapshot" in (root / name).read_text()


def test_init_spares_the_source_that_it_found(tmp_path):
    (tmp_path / "orders.csv").write_text("id\n1\n")
    assert pipewhy(tmp_path, "init", "-o", tmp_path / "orders.csv").exit_code == 2
    assert (tmp_path / "orders.csv").read_text() == "id\n1\n"


def test_a_file_that_the_command_was_given_is_refused(root):
    (events := root / "events.jsonl").write_text("{}\n")
    assert "an input of this command" in pipewhy(root, "lineage", "import", events, "-o", events).stderr
    assert events.read_text() == "{}\n"


def test_a_csv_result_is_no_data_and_can_be_replaced(tmp_path):
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "."\n')
    # The user's own: a few of a result's columns, and all of them with one more.
    (tmp_path / "codes.csv").write_bytes(b"kind,code,message\r\na,b,c\r\n")
    (tmp_path / "edits.csv").write_bytes(b"change,key,columns,old,new,author\r\na,b,c,d,e,f\r\n")
    for amount in (1, 2):
        (tmp_path / "orders.csv").write_text(f"id,amount\n1,{amount}\n")
        Workspace(tmp_path).scan()
    (tmp_path / "out").mkdir()
    for command in ("why", "diff orders", "snapshots", "incidents", "scan", "verify", "trace orders"):
        for folder in (tmp_path, tmp_path, tmp_path / "out"):
            result = pipewhy(tmp_path, *command.split(), "-o", folder / f"{command}.csv")
            assert result.exit_code in (0, 1), result.output
    assert sorted(Workspace(tmp_path).scan().batch["dataset"].to_pylist()) == ["codes", "edits", "orders"]
    assert pipewhy(tmp_path, "why", "-o", tmp_path / "edits.csv").exit_code == 2
