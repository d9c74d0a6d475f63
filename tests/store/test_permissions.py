"""The store is private unless a group shares it on purpose, and answers when it cannot be written."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

from tests.pipelines import RECORDING, scanned_shop, shop

pytestmark = pytest.mark.skipif(os.name == "nt", reason="It needs POSIX modes.")


@pytest.fixture(params=[0o000, 0o022, 0o077])
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def everything(root):
    return [root / ".pipewhy", *(root / ".pipewhy").rglob("*")]


def modes(root):
    return {oct(stat.S_IMODE(path.stat().st_mode)) for path in everything(root)}


def chmod(root, folders, files):
    for path in everything(root):
        path.chmod(folders if path.is_dir() else files)


def break_and_scan(pipeline):
    pipeline.execute("UPDATE raw SET amount = -1 WHERE id = 1")
    pipeline.scan()


def test_a_new_store_is_private_whatever_the_umask_and_the_folder_above(tmp_path, umask):
    tmp_path.chmod(0o2775)
    pipeline = shop(tmp_path, RECORDING)
    pipeline.scan()
    pipeline.workspace.why()
    pipeline.workspace.gc()
    assert modes(tmp_path) == {"0o700", "0o600"}


@pytest.mark.parametrize("folders", [0o755, 0o775, 0o750, 0o2775])
def test_a_store_with_default_permissions_is_tightened(tmp_path, folders):
    pipeline = scanned_shop(tmp_path)
    chmod(tmp_path, folders, folders & 0o666)
    pipeline.scan()
    assert modes(tmp_path) == {"0o700", "0o600"}


@pytest.mark.parametrize("folders", [0o2770, 0o2750])
def test_a_store_that_a_group_shares_stays_so(tmp_path, umask, folders):
    pipeline = scanned_shop(tmp_path, RECORDING)
    chmod(tmp_path, folders, folders & 0o666)
    break_and_scan(pipeline)
    pipeline.workspace.why()
    assert modes(tmp_path) == {oct(folders), oct(folders & 0o666)}


def test_a_store_that_cannot_be_written_answers_and_stays_as_it_is(tmp_path):
    # Root obeys file modes only without these capabilities.
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-fowner", "--inh-caps=-all"] * (
        os.geteuid() == 0
    )
    if unprivileged and (not shutil.which("setpriv") or subprocess.call([*unprivileged, "true"])):
        pytest.skip("Root cannot give up its rights here.")
    break_and_scan(scanned_shop(tmp_path, RECORDING))
    chmod(tmp_path, 0o500, 0o400)
    before = {path: path.is_dir() or path.read_bytes() for path in everything(tmp_path)}
    script = """
import pytest, pipewhy_arrow as pw
workspace = pw.Workspace(".")
assert workspace.why(record=False).batch["short_name"][0].as_py() == "raw"
assert workspace.report("why.html").exit_code == 1
assert "EXPORT_NOT_NOTED" in {each.code for each in workspace.export("bundle").limitations}
found = workspace.sql("SELECT short_name FROM findings WHERE role = 'ENTRY_POINT'", from_="bundle")
assert found.batch.to_pylist() == [{"short_name": "raw"}]
with pytest.raises(pw.PipeWhyError, match="--no-record"):
    workspace.why()
"""
    subprocess.run([*unprivileged, sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert {path: path.is_dir() or path.read_bytes() for path in everything(tmp_path)} == before
    chmod(tmp_path, 0o700, 0o600)
