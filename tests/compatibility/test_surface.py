import pytest

from tests.compatibility.surface import pinned, surface


@pytest.fixture(scope="module")
def present():
    return surface()


def test_all_that_was_released_is_still_there(present):
    assert sorted(pinned() - present) == []


def test_all_that_is_public_is_pinned(present):
    assert sorted(present - pinned()) == [], "Pin it with: python -m tests.compatibility.surface"
