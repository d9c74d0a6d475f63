"""Every limitation's code is declared once, is used, and has a meaning."""

import ast
import re
from pathlib import Path

import pytest

import pipewhy_arrow
from docs.build_reference import meanings
from pipewhy_arrow.schema.limitation_codes import LimitationCode


@pytest.fixture(scope="module")
def sources():
    root = Path(pipewhy_arrow.__file__).parent
    return {str(path.relative_to(root)): path.read_text(encoding="utf-8") for path in root.rglob("*.py")}


def bare_codes(source):
    """The text that is given as a limitation's code, or is compared with one."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Name("Limitation" | "Stop"), args=[code, *_]):
                given = [code]
            case ast.Call(func=ast.Name("Limitation" | "Stop"), keywords=keywords):
                given = [each.value for each in keywords if each.arg == "code"]
            case ast.Compare(left=ast.Attribute(attr="code"), comparators=given):
                pass
            case ast.Call(func=ast.Attribute(ast.Attribute(attr="code"), "startswith"), args=given):
                pass
            case _:
                continue
        texts = (
            str(each.value) for code in given for each in ast.walk(code) if isinstance(each, ast.Constant)
        )
        yield from filter(str.isupper, texts)


def test_the_codes_in_use_are_those_declared(sources):
    used = {name for text in sources.values() for name in re.findall(r"\bLimitationCode\.([A-Z_]+)", text)}
    assert used == set(LimitationCode.__members__)
    assert [name for name, text in sources.items() if "LimitationCode[" in text] == []


def test_no_code_is_a_bare_string(sources):
    assert list(bare_codes('Limitation("NEW", "Why."); note.code in ("OLD",)')) == ["NEW", "OLD"]
    bearing = {name: text for name, text in sources.items() if "Limitation" in text or ".code" in text}
    assert [(name, code) for name, text in bearing.items() for code in bare_codes(text)] == []


def test_each_code_is_its_name_and_has_a_sentence_under_it():
    described = meanings(LimitationCode)
    assert [name for name, code in LimitationCode.__members__.items() if code.value != name] == []
    assert [code for code in LimitationCode if not described.get(code, "").endswith(".")] == []
