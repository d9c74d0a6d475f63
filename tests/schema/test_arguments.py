import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.schema.arguments import as_code, as_ids, as_texts, require_text, sorted_unique
from pipewhy_arrow.schema.codes import NULL_ID, Relation, Status
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from tests.schema.frozen import assert_frozen

IDS = [NULL_ID - 1, 0, 2**53 + 1]
WORDS = np.array(IDS, np.uint64)


@pytest.mark.parametrize(
    "values",
    [
        IDS,
        dict.fromkeys(IDS).keys(),
        list(WORDS),
        list(pa.array(WORDS)),
        WORDS,
        np.repeat(WORDS, 2)[::2],
        np.frombuffer(b"\0" + WORDS.tobytes(), np.uint64, offset=1),
        np.ma.array(WORDS),
        pa.array([None, *IDS], pa.uint64()).slice(1),
        pa.chunked_array([IDS[:1], [], IDS[1:]], pa.uint64()),
    ],
)
def test_ids_keep_every_bit_in_any_container(values):
    ids = as_ids("ids", values)
    assert (ids.dtype, ids.tolist()) == (np.uint64, IDS)
    assert_frozen(ids)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, -1], r"ids\[1\] is -1"),
        ([NULL_ID], f"is {NULL_ID}"),
        ([10**5000], "out of range"),
        (np.array([4, NULL_ID], np.uint64), "NULL_ID in row 1"),
        (np.zeros((2, 2), np.uint64), "2 dimensions"),
        (np.ma.array(WORDS, mask=[0, 1, 0]), "null in row 1"),
        (pa.chunked_array([[1], [2, None]], pa.uint64()), "null in row 2"),
    ],
)
def test_a_bad_id_is_named(values, message):
    with pytest.raises(InvalidInputError, match=message) as caught:
        as_ids("ids", values)
    assert caught.value.hint


@pytest.mark.parametrize(
    "values",
    [7, None, "12", b"12", bytearray(b"12"), [1.0], [True], [None], np.array([1.0]), pa.array([True])],
)
def test_other_types_do_not_pass_for_ids(values):
    with pytest.raises(InvalidTypeError, match="ids"):
        as_ids("ids", values)


@pytest.mark.parametrize("value", [1, np.uint8(1), Relation.TRANSFORM])
def test_a_code_is_its_member(value):
    assert as_code("relation", value, Relation) is Relation.TRANSFORM


@pytest.mark.parametrize("value", [True, 1.0, None, Status.CHANGED, 3, -1, "1"])
def test_what_only_looks_like_a_code_is_refused(value):
    with pytest.raises(InvalidInputError, match=r"Use one of Relation\.COPY"):
        as_code("relation", value, Relation)


@pytest.mark.parametrize("value", ["", " \n", None, b"shop", "caf\udce9"])
def test_a_name_is_real_text(value):
    with pytest.raises(InvalidInputError, match="scope"):
        require_text("scope", value)


def test_a_message_may_quote_any_file_name():
    assert as_texts("failures", ["café", "caf\udce9.csv"]) == ("café", "caf\\udce9.csv")


@pytest.mark.parametrize("values", ["one message", np.array("one message"), [""], [3]])
def test_messages_come_as_a_sequence_of_texts(values):
    with pytest.raises(InvalidInputError, match="failures"):
        as_texts("failures", values)


def test_a_duplicate_is_named_with_its_rows():
    with pytest.raises(InvalidInputError, match="duplicate ID 9, in rows 0 and 2"):
        sorted_unique("ids", np.array([9, 1, 9], np.uint64))
