"""What an earlier release stored is read with the columns and tables that were added since."""

import os
import subprocess
import sys

from tests.compatibility.record import ROOT


def test_every_recorded_format_opens_in_a_release_with_more_columns_and_tables():
    """The tables are declared at import, so the later release needs a process of its own."""
    files = ["tests/compatibility/grown_checks.py", "tests/compatibility/test_formats.py"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.compatibility.grown", "-xq", "-k", "not newer", *files],
        cwd=ROOT,
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
