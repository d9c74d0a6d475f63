"""Real bash, in which ``pipewhy`` runs in this process: starting takes longer than most commands do."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from pipewhy_arrow.cli.main import main

# A call sends its words down one pipe, and waits on another for its status. Its output is left in files.
FORWARD = r"""
forward() {
    printf '%s\0' "$PWD" "${PIPEWHY_WORKSPACE:-}" "$@" >"$FORWARDED/call"
    echo >&"$CALLS"
    local status
    read -r status <&"$STATUSES"
    cat "$FORWARDED/stderr" >&2
    cat "$FORWARDED/stdout"
    return "$status"
}
export -f forward
"""


def pipewhy(arguments, workspace):
    environment = {"PIPEWHY_WORKSPACE": workspace or None}
    result = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False, prog_name="pipewhy")
    return result.exit_code, result.stdout_bytes, result.stderr_bytes


def bash(script, cwd, programs=None, **variables):
    """``programs`` has more commands to run here, by name, each a function like ``pipewhy``."""
    programs = {"pipewhy": pipewhy, **(programs or {})}
    functions = "".join(f'{name}() {{ forward {name} "$@"; }}; export -f {name}\n' for name in programs)
    (calls, calls_end), (statuses_end, statuses) = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        variables |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "FORWARDED": folder,
            "CALLS": calls_end,
            "STATUSES": statuses_end,
        }
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = subprocess.Popen(
                ["bash", "-c", FORWARD + functions + script],
                cwd=cwd,
                env=os.environ | {key: str(value) for key, value in variables.items()},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                pass_fds=(calls_end, statuses_end),
            )
        os.close(calls_end)
        os.close(statuses_end)
        with process, os.fdopen(calls) as waiting, os.fdopen(statuses, "w") as answers:
            for _ in waiting:
                print(_answer(folder, programs), file=answers, flush=True)
        output = [(folder / stream).read_text(encoding="utf-8") for stream in ("out", "err")]
    return subprocess.CompletedProcess(script, process.returncode, *output)


def _answer(folder, programs):
    cwd, workspace, program, *arguments = (folder / "call").read_text(encoding="utf-8").split("\0")[:-1]
    with chdir(cwd):
        status, stdout, stderr = programs[program](arguments, workspace)
    (folder / "stdout").write_bytes(stdout)
    (folder / "stderr").write_bytes(stderr)
    return status
