"""Room for appending and indexes change how soon a ledger answers, and never what it holds."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.ledger.governance.eraser import Erasure
from pipewhy_arrow.ledger.growing import GrowingTable
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.shared_rows import share
from pipewhy_arrow.schema.declare import BOOL, IDS, TEXT, TEXTS, TIME, U8
from pipewhy_arrow.schema.tables.ledger_assertions import FACETS

WORDS = st.none() | st.text(max_size=3)
VALUES = {
    U8: st.integers(0, 255),
    TIME: st.integers(0, 10**15),
    BOOL: st.booleans(),
    TEXT: WORDS,
    IDS: st.lists(st.integers(0, 2**64 - 1), max_size=2),
    TEXTS: st.lists(WORDS, max_size=2),
}
SCHEMA = pa.schema([(str(data_type), data_type) for data_type in VALUES])
ROWS = st.fixed_dictionaries({str(data_type): st.none() | values for data_type, values in VALUES.items()})
MANY = 5000


@given(st.lists(st.tuples(st.lists(ROWS, max_size=10), st.integers(0, 3)), min_size=1, max_size=4))
def test_every_batch_of_a_growing_table_stays_the_rows_until_then(steps):
    parts = [pa.RecordBatch.from_pylist(rows, SCHEMA)[skipped:] for rows, skipped in steps]
    growing = GrowingTable(parts[0])
    batches = [growing.batch]
    for part in parts[1:]:
        growing.extend(part)
        batches.append(growing.batch)
    for count, batch in enumerate(batches, 1):
        batch.validate(full=True)
        assert batch.equals(pa.concat_batches(parts[:count]))


def facets(draft, *numbers):
    columns = {"name": pa.array(["f"] * len(numbers)), "content": pa.array([f"c{n}" for n in numbers])}
    return share(draft, FACETS, columns, len(numbers)).tolist()


def held():
    draft = Draft(Ledger())
    facets(draft, *range(MANY))
    draft = Draft(draft.committed())
    assert facets(draft, 7, MANY, MANY - 1) == [7, MANY, MANY - 1]
    return draft.committed()


def test_two_drafts_of_one_ledger_never_see_each_others_rows():
    ledger = held()
    first, second = Draft(ledger), Draft(ledger)
    assert facets(first, *range(3 * MANY)) == list(range(3 * MANY))
    assert facets(first, 2 * MANY, 3) == [2 * MANY, 3]
    assert facets(second, 2 * MANY, 3, MANY) == [MANY + 1, 3, MANY]
    for each, last in ((ledger, MANY), (first, 3 * MANY - 1), (second, 2 * MANY)):
        assert each.read(FACETS)["content"][-1].as_py() == f"c{last}"
    assert first.read(FACETS, [MANY + 1])["content"].to_pylist() == [f"c{MANY + 1}"]


def test_an_indexed_text_is_found_as_its_stand_in_once_it_is_erased():
    draft = Draft(held())
    before = draft.text_id("c7")
    draft.erase([Erasure.of("c7")])
    draft = Draft(draft.committed())
    assert draft.text(before).startswith("redacted_")
    assert draft.text_id("c7") == before and facets(draft, *range(20)) == list(range(20))
