"""Kill a command, or fail it, at each call that changes the disk. ``crashes.py`` has the checks.

A small preloaded library sees each create, write, sync, rename and unlink, those of SQLite and Arrow
included. The tests take every commit and a seeded sample of the other calls, or all with
``HYPOTHESIS_PROFILE=thorough``. They also fill a real tmpfs, and lower the limit on file sizes. Power cuts
are not staged: the order of the syncs is checked instead.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.pipelines import pipewhy

if platform.libc_ver()[0] != "glibc":
    pytest.skip("these tests preload a library, and mount disks", allow_module_level=True)

from tests.store.crashes import SCENARIOS, with_history

SAMPLE = 0 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 6
SMALL_DISK = 'mount -t tmpfs -o size=2m tmpfs "$0"'
READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"'


@cache
def mounted(how, folder):
    """What to put before a command, so that it alone sees the folder mounted. Nothing if that is refused."""
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{how} && exec "$@"', folder]
    allowed = shutil.which("unshare") and not subprocess.run([*start, "true"], capture_output=True).returncode
    return start if allowed else []


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    (disk := tmp_path_factory.mktemp("crashes") / "disk").mkdir()
    return disk


@pytest.fixture(scope="module")
def surveys(disk):
    if not shutil.which("cc"):
        pytest.skip("the library that injects faults needs a C compiler")
    library, here = disk.with_name("faults.so"), Path(__file__).parent
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, here / "faults.c", "-ldl"], check=True)
    program = [sys.executable, "-m", "tests.store.crashes", library, disk.parent, str(SAMPLE), *SCENARIOS]
    ran = subprocess.run(
        [*mounted(SMALL_DISK, disk), *program],
        cwd=here.parents[1],
        env=os.environ | {"LD_PRELOAD": str(library), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    return {name: found for line in ran.stdout.splitlines() for name, found in json.loads(line).items()}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_command_is_whole_or_absent_after_any_fault(surveys, scenario):
    found = surveys[scenario]
    assert found["failures"] == []
    assert found["error"].keys() - {"halfway"} == found["size"].keys() - {"halfway"} == {"whole", "absent"}
    assert "whole" in found["kill"]


def test_a_disk_was_really_filled(disk, surveys):
    if not mounted(SMALL_DISK, disk):
        pytest.skip("no disk can be mounted here")
    outcomes = {name: set(found["space"]) for name, found in surveys.items()}
    # gc deletes even with no free page. Rewriting shared files has to wait for room.
    assert (outcomes.pop("collect"), outcomes.pop("repack") - {"halfway"}) == ({"whole"}, {"whole"})
    assert all(found == {"whole", "absent"} for found in outcomes.values())


def test_a_store_can_be_read_on_a_read_only_disk(tmp_path):
    with_history(root := tmp_path / "workspace")
    if not (start := mounted(READ_ONLY, root)):
        pytest.skip("no disk can be mounted here")
    program = """if 1:
        import sys, pipewhy_arrow
        workspace = pipewhy_arrow.Workspace(sys.argv[1])
        answers = workspace.snapshots(), workspace.sql("FROM incidents"), workspace.diff("t")
        print([answer.batch.num_rows > 0 for answer in answers], workspace.verify().exit_code == 0)
        workspace.scan()"""
    ran = subprocess.run([*start, sys.executable, "-c", program, root], capture_output=True, text=True)
    assert ran.stdout == "[True, True, True] True\n", ran.stderr
    assert "it is read-only" in ran.stderr and "Nothing was recorded" in ran.stderr


def test_a_result_that_cannot_be_written_does_not_hide_that_the_scan_was_recorded(tmp_path):
    workspace = with_history(root := tmp_path / "workspace", 1)
    to_file = pipewhy(root, "scan", "--output", "/dev/full")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "pipewhy_arrow", "scan"]
        piped = subprocess.run(command, cwd=root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (to_file.exit_code, piped.returncode, workspace.snapshots().batch.num_rows) == (2, 2, 3)
    for said in (to_file.stderr, piped.stderr):
        assert "anything that it recorded stays" in said and len(said.splitlines()) == 2


@pytest.mark.parametrize("first", [True, False])
def test_an_archive_that_was_cut_short_is_finished_by_the_next(tmp_path, monkeypatch, first):
    workspace, folder, replace = with_history(tmp_path / "workspace"), tmp_path / "archive", Path.replace
    if not first:
        workspace.archive_incidents(folder)
    workspace.resolve_incident(1)

    def failing(path, target):
        if target.name == "manifest.json":
            raise OSError(5, "Input/output error")
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(InvalidInputError, match="Input/output"):
        patch.setattr(Path, "replace", failing)
        workspace.archive_incidents(folder)
    workspace.archive_incidents(folder)
    assert read_package(folder).tables["incidents"]["resolved_at"].null_count == 0
    assert not list(folder.glob(".*"))
