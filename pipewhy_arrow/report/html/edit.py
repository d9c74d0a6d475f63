"""An edit to SQL, with the words that changed marked. Nothing here is escaped yet."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Final

_WORD: Final = re.compile(r"\w+|[<>=!|:]+|\s+|.")
_MOST_WORDS: Final = 2000
"""Matching takes quadratic time, and marks would not help in a longer rewrite."""

Line = list[tuple[str, bool]]
"""Its pieces, and whether each is marked. The first is the line's sign."""


def marked_lines(diff: str) -> Iterator[Line]:
    """Words are marked where lines replace others. A line that only came or went needs no marks.

    >>> list(marked_lines("-x > 1\\n+x > 2"))[1]
    [('+', False), ('x > ', False), ('2', True)]
    """
    lines = [line.rstrip("\r").expandtabs(4) for line in diff.rstrip("\n").split("\n")]
    for edited, group in groupby(lines, lambda line: line.startswith(("-", "+"))):
        run = list(group)
        old, new = ([_WORD.findall(line[1:]) for line in run if line[:1] == sign] for sign in "-+")
        first, second = ([word for line in side for word in line if word.strip()] for side in (old, new))
        if not (edited and first and second) or len(first) + len(second) > _MOST_WORDS:
            yield from ([(line[:1], False), (line[1:], False)] for line in run)
            continue
        blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
        yield from _marked("-", old, {each.a + at for each in blocks for at in range(each.size)})
        yield from _marked("+", new, {each.b + at for each in blocks for at in range(each.size)})


def _marked(sign: str, lines: Sequence[Sequence[str]], kept: set[int]) -> Iterator[Line]:
    """``kept`` counts words through all the lines. A space is marked between two marked words."""
    place = 0
    for words in lines:
        pieces: Line = []
        for at, word in enumerate(words):
            if word.strip():
                pieces.append((word, place not in kept))
                place += 1
            else:
                pieces.append((word, 0 < at < len(words) - 1 and pieces[-1][1] and place not in kept))
        runs = groupby(pieces, lambda piece: piece[1])
        yield [(sign, False), *(("".join(word for word, _ in run), marked) for marked, run in runs)]
