import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.incidents.dictionary import KEY, KeyDictionary

# Zero bytes at the end add nothing to a hash, so many of these texts share one.
TEXTS = st.lists(st.text("aé\0", max_size=3), max_size=8)


@given(st.lists(TEXTS, max_size=12))
def test_agrees_with_a_dict_when_hashes_collide(calls):
    dictionary, expected = KeyDictionary(), {}
    for texts in calls:
        pool = sorted({*texts, "unused"})
        uses = np.array([pool.index(text) for text in texts], np.int64)
        dictionary, ids = dictionary.intern(KeyDictionary.of(pa.array(pool, KEY)), uses)
        assert ids.tolist() == [expected.setdefault(text, len(expected)) for text in texts]
    assert dictionary.texts.to_pylist() == list(expected)


@given(TEXTS)
def test_only_equal_texts_are_duplicates(texts):
    expected = next((place for place, text in enumerate(texts) if text in texts[:place]), None)
    assert KeyDictionary.of(pa.array(texts, KEY)).first_duplicate() == expected
