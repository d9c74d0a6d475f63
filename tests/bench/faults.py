"""How often ``why`` names an injected fault, and nothing else, in random DuckDB pipelines that grow.

python -m tests.bench.faults [--first N] [--trials N] [--kind NAME] [--jobs N] [--seed N [N ...] [--keep DIR]]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.faults.scoring import figures, report
from tests.faults.trials import KINDS, SHARED, kind_of, run_trial

TRIALS = 40 * len(KINDS)


def in_scratch(seed):
    with tempfile.TemporaryDirectory() as folder:
        try:
            return run_trial(seed, Path(folder))
        except Exception as error:
            error.add_note(f"In the trial with seed {seed}.")
            raise


def main(arguments=()):
    """Print the figures, and return whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--trials", type=int, default=TRIALS, help="how many seeds")
    parser.add_argument(
        "--kind", choices=sorted({kind.name for kind in KINDS}), help="only those of this kind"
    )
    parser.add_argument("--jobs", type=int, default=2, help="how many processes")
    parser.add_argument("--seed", type=int, nargs="+", help="run these trials alone")
    parser.add_argument("--keep", type=Path, help="with --seed, a new folder to leave their workspaces in")
    options = parser.parse_args(arguments)
    if options.keep and (options.seed is None or options.keep.exists()):
        parser.error("--keep needs --seed, and a folder that does not exist yet")

    seeds = options.seed or range(options.first, options.first + options.trials)
    seeds = [seed for seed in seeds if options.kind in (None, kind_of(seed).name)]
    if options.keep:
        trials = [run_trial(seed, options.keep / str(seed)) for seed in seeds]
    elif options.jobs == 1:
        trials = list(map(in_scratch, seeds))
    else:
        with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
            trials = list(pool.map(in_scratch, seeds, chunksize=SHARED))
    print(report(trials), flush=True)
    return all(met for _, met in figures(trials))


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
