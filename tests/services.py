"""Real servers for the tests, on loopback. One that is missing skips its tests, except in CI."""

import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

AWS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "not-a-real-secret",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def missing(what):
    (pytest.fail if os.environ.get("PIPEWHY_REQUIRE_SERVICES") else pytest.skip)(f"{what} is not installed")


def need(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            missing(module)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def postgres():
    """Yields the URI of a new server's superuser, who needs no password."""
    need("adbc_driver_postgresql")
    found = (
        shutil.which("pg_config") and subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
    )
    if not found or not Path(found, "initdb").exists():
        missing("PostgreSQL")
    # PostgreSQL refuses to run as root. Popen's own `user` needs a full fork, which the address space that
    # DuckDB 1.5 reserves can make fail.
    user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"] if os.geteuid() == 0 else []
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "postgres")

        def run(program, *arguments):
            subprocess.run(
                [*user, Path(found, program), "-D", f"{folder}/data", *arguments],
                check=True,
                cwd=folder,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def s3():
    """Yields the endpoint of a new S3 server, with dummy credentials in the environment."""
    need("moto")
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server,
    ):
        for name, value in AWS.items():
            patch.setenv(name, value)
        try:
            while not _listening(port):
                assert server.poll() is None, "the S3 server did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def clickhouse(folder):
    """A ClickHouse database in a folder: its source for the config, and a function that runs a script on it.

    The engine is a library that one process at a time can hold, so each script has a process of its own.
    """
    need("chdb", "adbc_driver_manager")
    client = "import chdb, sys; c = chdb.connect(sys.argv[1]); c.query(sys.argv[2]); c.close()"

    def execute(script):
        subprocess.run([sys.executable, "-c", client, folder, script], check=True, timeout=90)

    return f'[[sources]]\ndriver = "chdb"\nuri = "file:{folder}"\n', execute


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
