import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.kernels.mix import BLOCK_WORDS
from pipewhy_arrow.kernels.sequences import sum_ranges, sum_strings
from tests.capture import twin


def check(data, ranges):
    starts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    expected = [twin.weighted(twin.mixed_words(data[start : start + size])) for start, size in ranges]
    assert sum_strings(np.frombuffer(data, np.uint8), starts, lengths).tolist() == expected


@given(st.binary(max_size=80), st.data())
def test_any_ranges_up_to_the_last_byte(data, draws):
    ends = st.tuples(*[st.integers(0, len(data))] * 2)
    check(data, [(min(pair), max(pair) - min(pair)) for pair in draws.draw(st.lists(ends))])


def test_lengths_on_both_sides_of_every_padded_width():
    data = random.Random(0).randbytes(130_000)
    widths = [base << n for n in range(1, 11) for base in (range(8, 16) if n < 4 else (8, 15))]
    edges = [*range(130), *(width * 8 + step for width in widths for step in (-1, 0, 1))]
    check(data, [(len(data) - size, size) for size in edges])


@pytest.mark.parametrize("size", [BLOCK_WORDS * 8, BLOCK_WORDS * 8 + 3])
def test_a_string_of_more_than_a_block(size):
    check(random.Random(1).randbytes(size + 1), [(1, size), (0, 2)])


def test_more_strings_than_a_block():
    rng = random.Random(2)
    check(
        rng.randbytes(999), [(rng.randrange(975), rng.randint(17, 24)) for _ in range(BLOCK_WORDS // 3 + 9)]
    )


ITEMS = np.random.default_rng(0).integers(0, 2**64, 70_000, np.uint64)


def check_ranges(ranges):
    starts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    expected = [twin.weighted(ITEMS[start : start + size].tolist()) for start, size in ranges]
    assert sum_ranges(ITEMS, starts, lengths).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 9))))
def test_ranges_may_overlap_be_empty_and_come_in_any_order(ranges):
    check_ranges(ranges)


@pytest.mark.parametrize("middle", [65_532, 65_533, 65_534, 65_537])
def test_ranges_across_a_block_boundary(middle):
    check_ranges([(9, 3), (1, middle), (0, 0), (4, 5)])
