"""Whatever a reader is given, only a ``PipeWhyError`` comes out, and it neither hangs nor dies."""

import random

import pytest

from tests.limits.capped import THOROUGH, capped
from tests.limits.fuzzer import fuzz

CASES = {
    "config": 40,
    "durations": 40,
    "dbt_settings": 20,
    "jinja": 20,
    "sql": 30,
    "sniffing": 100,
    "selectors": 2,
    "openlineage": 3,
    "dbt": 1,
    "prov": 10,
    "statements": 5,
    "text_tables": 10,
    "arrow_profile": 2,
    "bundle": 4,
    "archive": 3,
}


@pytest.mark.parametrize("reader", CASES)
def test_a_reader_takes_or_refuses(reader, tmp_path, samples):
    first = random.randrange(10**9) if THOROUGH else 0
    seeds = range(first, first + CASES[reader] * (100 if THOROUGH else 1))
    taken, failures = capped(fuzz, reader, seeds, tmp_path, samples, seconds=600 if THOROUGH else 20)
    assert failures == []
    assert taken, "every input was refused, so none reached the deeper checks"
