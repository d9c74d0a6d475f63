"""Past each limit comes a refusal that names it, in little memory and time."""

import re
from pathlib import Path

import pytest

from pipewhy_arrow.schema import limits
from tests.limits import excesses
from tests.limits.capped import THOROUGH, capped

DECLARED = {name: value for name, value in vars(limits).items() if isinstance(value, limits.Limit)}


@pytest.mark.parametrize("case", excesses.CASES)
def test_a_refusal_names_the_input_the_limit_and_what_to_do(case, tmp_path, samples):
    limit, status, words, _ = excesses.CASES[case]
    found, output, passed = capped(excesses.run, case, tmp_path, samples, THOROUGH)
    expected = [words, passed]
    expected += [limit.advice] if limit and limit not in excesses.ONLY_WEAKEN else []
    assert (found, [part for part in expected if part not in output]) == (status, []), output


def test_every_limit_has_such_a_case():
    assert set(DECLARED.values()) == {limit for limit, *_ in excesses.CASES.values()} - {None}


def test_the_page_states_every_limit_in_order():
    page = (Path(__file__).parents[2] / "docs" / "compatibility.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\| .+ \| (\d.*) \| .+ \|$", page, re.MULTILINE)
    assert stated == list(map(str, DECLARED.values()))
