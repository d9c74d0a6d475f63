"""Run the benchmarks, or those that are named: ``python -m tests.bench scan``."""

import compileall
import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "scan",
    "tables",
    "postgres",
    "diff",
    "why",
    "replay",
    "explain",
    "preview",
    "baselines",
    "statistics",
    "year",
    "history",
    "graph",
    "registry",
    "ledger",
    "events",
    "startup",
    "mixing",
    "faults",
    "explain_accuracy",
    "tenfold",
)

# The peers have their bytecode from pip. An editable install has none where Python may not write it.
compileall.compile_dir(Path(__file__).parents[2] / "pipewhy_arrow", quiet=1)

for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    # A process of its own, because a child's peak memory starts from that of its parent.
    subprocess.run([sys.executable, "-c", f"from tests.bench.{name} import main; main()"], check=True)
