"""The package as users get it, in an environment of its own and away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_the_demo_runs_from_a_wheel_and_from_git(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    pip += ["--python", tmp_path / "env"]
    # A head start from uv's cache, where there is one. pip still installs whatever is missing.
    cached = ["pip", "install", "--offline", "--python", "env", "--requirements", CHECKOUT / "pyproject.toml"]
    subprocess.run([sys.executable, "-m", "uv", *cached], cwd=tmp_path, capture_output=True)
    command = tmp_path / "env/bin/pipewhy"
    for number, source in enumerate([*tmp_path.glob("*.whl"), f"git+{CHECKOUT.as_uri()}"]):
        run(*pip, "install", "--prefer-binary", "--no-compile", source, cwd=tmp_path)
        assert run(command, "demo", f"demo{number}", cwd=tmp_path).startswith("1 entry point")
        assert "raw_payments" in run(command, "sql", "FROM findings", cwd=tmp_path / f"demo{number}")
        run(*pip, "uninstall", "--yes", "pipewhy-arrow", cwd=tmp_path)
    assert number == 1
