"""The sketch of fixtures/fingerprints/README.md, in plain Python."""

import hashlib
import struct

from tests.capture import twin


def cells(kinds, rows, key=()):
    """All 73,728 sums, in their stored order."""
    sums = [0] * (9 * 8192)
    for row in rows:
        hashed = {name: twin.cell(kind, row[name]) for name, kind in kinds.items()}
        row_hash = twin.record(hashed)
        if [kinds[name] for name in key] == ["integer"]:
            word = twin.NULL if row[key[0]] is None else row[key[0]] % twin.WORD
        elif key:
            word = twin.sequence("list", [hashed[name] for name in sorted(key)], len(key)) >> 16
        else:
            word = row_hash >> 16
        tag = twin.mix((word * 0xD1B54A32D192ED03 + row_hash % 2**48) % twin.WORD)
        for table, shift in enumerate((51, 38, 25)):
            for line, term in enumerate((tag * 2**24 + 1, word, row_hash)):
                at = (line * 3 + table) * 8192 + (tag >> shift) % 8192
                sums[at] = (sums[at] + term) % twin.WORD
    return sums


def sha256(sums):
    return hashlib.sha256(struct.pack(f"<{len(sums)}Q", *sums)).hexdigest()
