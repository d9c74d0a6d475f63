"""How often ``explain`` names an injected fault, its scan and its rows, in random growing pipelines.

python -m tests.bench.explain_accuracy [--trials N] [--first SEED] [--keep DIR]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.explain.trials import run_trial

TRIALS = 140


def figures(verdicts):
    """Each figure's name, its cases, and the share that must be right."""
    return [
        (
            "first cause that is not routine is the fault, in its scan",
            [v.first_unusual for v in verdicts],
            0.98,
        ),
        (
            "first cause is the fault, where it outweighs growth",
            [v.first for v in verdicts if v.outweighs],
            0.98,
        ),
        ("first cause is the fault, in any cell", [v.first for v in verdicts], 0),
        ("effects add up", [v.adds_up for v in verdicts], 1),
        ("rows equal the brute force's", [v.rows_exact for v in verdicts if v.rows_exact is not None], 1),
    ]


def main(arguments=()):
    """Print the figures, and return whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=TRIALS, help="how many pipelines")
    parser.add_argument("--first", type=int, default=0, help="the first one's seed")
    parser.add_argument("--keep", type=Path, help="a new folder to leave their workspaces in")
    options, verdicts = parser.parse_args(arguments), []
    for seed in range(options.first, options.first + options.trials):
        with tempfile.TemporaryDirectory() as folder:
            root = (options.keep or Path(folder)) / str(seed)
            root.mkdir(parents=True)
            verdicts += (found := run_trial(seed, root))
        for v in found:
            if not (v.first_unusual and v.adds_up and v.first >= v.outweighs) or v.rows_exact is False:
                print(f"wrong: {v}", flush=True)
    print(
        f"{len(verdicts)} cells of {len({v.seed for v in verdicts})} pipelines in which the fault moved a sum"
    )
    met = []
    for name, cases, least in figures(verdicts):
        met.append(sum(cases) >= least * len(cases))
        target = f", at least {least:.0%}: {'met' if met[-1] else 'MISSED'}" if least else ""
        print(f"{name}: {sum(cases)} of {len(cases)}{target}", flush=True)
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
