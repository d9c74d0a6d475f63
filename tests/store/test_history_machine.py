"""Whatever happens to a table and to the store, each kept scan gives back the rows that it read."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from pipewhy_arrow import Workspace
from tests.store.histories import in_miniature, read_back, start

# Few values, so that rows repeat, and come back after they were deleted.
NUMBERS = st.integers(0, 40)
PLACES = st.lists(st.integers(0, 99), min_size=1, max_size=4)
CELLS = {
    "int32": (pa.int32(), lambda n: n),
    "int64": (pa.int64(), lambda n: n),
    "text": (pa.string(), lambda n: f"v{n % 7}" if n % 5 else None),
    "list": (pa.list_(pa.int64()), lambda n: [n] * (n % 3)),
}


def unordered(table):
    return sorted(repr(sorted(row.items())) for row in table.to_pylist())


class History(RuleBasedStateMachine):
    """The oracle is a full copy of the table at each scan. Each edit may be followed by a scan."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()), "workspace")
        self.columns, self.scanned, self.droppable = {"a": "int64", "b": "text"}, {}, set()

    @initialize(
        rows=st.lists(NUMBERS, min_size=8, max_size=20),
        files=st.sampled_from([1, 1, 3]),
        ordered=st.booleans(),
        streamed=st.booleans(),
    )
    def begin(self, rows, files, ordered, streamed):
        self.stack.enter_context(in_miniature(streamed))
        (self.root / "data/t").mkdir(parents=True)
        start(self.root, 'mode = "ordered"' if ordered else "", "data")
        self.rows, self.files, self.ordered = rows, files, ordered
        self.scan()

    @rule(new=st.lists(NUMBERS, min_size=1, max_size=5), at=st.integers(0, 40), wait=st.booleans())
    def insert(self, new, at, wait):
        self.rows[at:at] = new
        self.scan(wait)

    @precondition(lambda self: self.rows)
    @rule(places=PLACES, value=NUMBERS, wait=st.booleans())
    def update(self, places, value, wait):
        for place in places:
            self.rows[place % len(self.rows)] = value + place
        self.scan(wait)

    @precondition(lambda self: self.rows)
    @rule(places=PLACES | st.just(range(100)), wait=st.booleans())
    def delete(self, places, wait):
        gone = {place % len(self.rows) for place in places}
        self.rows = [row for place, row in enumerate(self.rows) if place not in gone]
        self.scan(wait)

    @rule(random=st.randoms(use_true_random=False))
    def reorder(self, random):
        random.shuffle(self.rows)
        self.scan(wait=not self.ordered)

    @rule(name=st.sampled_from("abc"), kind=st.none() | st.sampled_from(list(CELLS)))
    def alter(self, name, kind):
        columns = {own: type_ for own, type_ in (self.columns | {name: kind}).items() if type_}
        self.columns = columns or self.columns
        self.scan()

    @rule()
    def scan(self, wait=False):
        if wait:
            return
        cells = {name: CELLS[kind] for name, kind in self.columns.items()}
        table = pa.table({name: pa.array(map(of, self.rows), type_) for name, (type_, of) in cells.items()})
        size = len(table) // self.files + 1
        for part in range(self.files):
            pq.write_table(table.slice(part * size, size), self.root / f"data/t/{part}.parquet")
        number = Workspace(self.root).scan().metadata.context["snapshot"]
        self.scanned[number] = table
        self.check(number)

    @rule(keep_last=st.none() | st.integers(1, 5), keep_rows=st.none() | st.integers(1, 4))
    def gc(self, keep_last, keep_rows):
        numbers = sorted(self.scanned)
        assert Workspace(self.root).gc(keep_last=keep_last, keep_rows=keep_rows).exit_code == 0
        # The last two stay under any policy.
        self.scanned = {number: self.scanned[number] for number in numbers[-max(keep_last or 99, 2) :]}
        self.droppable |= set(numbers[: -max(keep_rows or 99, 2)])
        self.check(*self.scanned)

    @rule()
    def reopen(self):
        self.root = Path(shutil.move(self.root, self.root.with_name(f"{self.root.name}-")))

    def check(self, *numbers):
        for number in numbers:
            if (found := read_back(self.root, number)) is None:
                assert number in self.droppable
                continue
            assert unordered(found) == unordered(self.scanned[number])
            assert not self.ordered or found.to_pylist() == self.scanned[number].to_pylist()

    def teardown(self):
        with self.stack:
            if self.scanned:
                self.check(*self.scanned)
                assert Workspace(self.root).verify().exit_code == 0


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=settings().max_examples // 6, stateful_step_count=14)
