"""One seeded trial: a pipeline with a scan or two behind it, a day of growth with its faults, and ``why``."""

import random
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from unittest.mock import patch

from pipewhy_arrow import Workspace
from tests.faults.faults import SOURCE_FAULTS, WRITES, edited_sql, late_row, pair
from tests.faults.generator import generate
from tests.faults.harmless import HARMLESS, only_growth
from tests.faults.oracle import Truth, truth_of
from tests.faults.warehouse import Warehouse

SHARED = 4
"""How many seeds in a row start from copies of one pipeline."""


@dataclass(frozen=True)
class Kind:
    """``routine`` is the day's harmless work before the build, and ``plan`` gives its faults."""

    name: str
    group: str
    routine: object = only_growth
    plan: object = lambda house: []


def single(fault):
    return Kind(fault.__name__, "single", plan=lambda house: [fault(house)])


KINDS = [
    *(Kind(routine.__name__, "control", routine) for routine in HARMLESS),
    *map(single, [*SOURCE_FAULTS, late_row, *WRITES, *[edited_sql] * 3]),
    *[Kind("pair_on_one_path", "path", plan=lambda house: pair(house, apart=False))] * 4,
    Kind("unrelated_pair", "pair", plan=lambda house: pair(house, apart=True)),
]


@dataclass
class Trial:
    """``findings`` are each table's role and explanations."""

    seed: int
    truth: Truth
    findings: dict
    exit_code: int
    descriptions: list = field(default_factory=list)

    @property
    def kind(self):
        return kind_of(self.seed)


def kind_of(seed):
    return KINDS[seed % len(KINDS)]


def scan_and_ask(house):
    """Half an hour after the build, by the simulated clock."""
    real = time.time_ns
    offset = int((house.now + timedelta(minutes=30)).timestamp()) * 10**9 - real()
    with patch("time.time_ns", lambda: real() + offset):
        workspace = Workspace(house.root)
        workspace.scan()
        return workspace.why()


@lru_cache(1)
def past(number):
    """A pipeline after one or two normal days, and the folder that it is in."""
    rng, folder = random.Random(f"pipeline {number}"), tempfile.TemporaryDirectory()
    # Only dbt says what a full refresh is, and so which rows a model has missed.
    kinds = {kind_of(number * SHARED + each).name for each in range(SHARED)}
    house = Warehouse(Path(folder.name), generate(rng), rng, rng.random() < 0.4 or "late_row" in kinds)
    for step in [house.create, house.next_day][: rng.randint(1, 2)]:
        with house:
            step()
            house.run()
        scan_and_ask(house)
    return house, folder


def run_trial(seed, root):
    """Run in the empty folder ``root``. The seed decides the kind, the pipeline, its data and the faults."""
    kind, (earlier, _) = kind_of(seed), past(seed // SHARED)
    shutil.copytree(earlier.root, root, dirs_exist_ok=True)
    with Warehouse(root, earlier.tables, random.Random(seed), earlier.dbt, earlier.day) as house:
        house.next_day()
        kind.routine(house)
        faults = kind.plan(house)
        truth = truth_of(house, faults)
        house.run(faults)
    answer = scan_and_ask(house)
    findings = {
        row["dataset"].rpartition(".")[2]: (row["role"], *row["explanations"])
        for row in answer.batch.to_pylist()
    }
    return Trial(seed, truth, findings, int(answer.exit_code), [fault.description for fault in faults])
