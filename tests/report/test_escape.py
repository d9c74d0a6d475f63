import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pipewhy_arrow.report.text import for_markdown, for_spreadsheet, for_terminal

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()|~$&<>#!-+=.:1aé \n", "<b>", "&amp;", "[a](b)", "**", "__", "1. ", "---"]


@given(st.text())
@example("\x1b]0;title\x07\x9b2J\r\u202e\u2028\udce9")
def test_terminal_text_has_nothing_to_act_on(text):
    shown = for_terminal(text)
    assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs", "Zl", "Zp"}
    assert "\u202e" not in shown
    assert shown == text or not text.isprintable()


@given(st.lists(st.sampled_from(PIECES), min_size=1).map(lambda pieces: "".join(pieces).strip(" ") or "a"))
@example("_a_ b_c \\| ![x](y)")
def test_markdown_renders_as_the_text_itself(text):
    escaped = for_markdown(text)
    for page in (escaped, f"- {escaped}", f"| {escaped} |\n| --- |"):
        (inline,) = [token for token in MARKDOWN.parse(page) if token.type == "inline"]
        assert [(child.type, child.content) for child in inline.children] == [("text", for_terminal(text))]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "  =1", "\tx", "\uff1d1"])
def test_a_formula_is_marked_as_text(text):
    assert for_spreadsheet(text) == "'" + text


@pytest.mark.parametrize("text", ["-1.5", "+3e-2", "a=b", ""])
def test_other_text_is_left_alone(text):
    assert for_spreadsheet(text) == text
