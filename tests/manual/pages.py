"""The manual's pages, and the fenced blocks on them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCED = re.compile(r"^```([^\n]*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    shown: str | None
    """The ``text`` block straight after it, which is its output."""


def read(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    return [Block(*found.groups()) for found in FENCED.finditer(read(page))]


def first(page, language):
    return next(block.code for block in blocks(page) if block.language == language)
