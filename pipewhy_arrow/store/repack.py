"""Take out of shared files the rows that no content uses any more, once ``gc`` has dropped some.

A row that was deleted from a table then leaves the disk with the last scan that had it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.artifacts import ROWS, kind_of
from pipewhy_arrow.store.files import Files, Staging, is_sound
from pipewhy_arrow.store.reader import Reader, dropped_keys, removed_snapshots
from pipewhy_arrow.store.retained import LARGE_BYTES
from pipewhy_arrow.store.row_files import RowFile, RowWriter, Selection, bytes_of, load_selection, storable
from pipewhy_arrow.store.writer import Writer


@dataclass(frozen=True, eq=False)
class Repack:
    """Files to rewrite, with the rows that stay in each, and the keys of all the contents that use them."""

    kept: dict[str, Mask]
    keys: set[str]


def plan_repacks(reader: Reader) -> list[Repack]:
    """One for each group of contents that share files, usually one table's. Damaged files are left out."""
    if not (dropped_keys(reader) or removed_snapshots(reader)):
        return []
    used: dict[str, Mask] = {}
    users: dict[str, set[str]] = defaultdict(set)
    whole: set[str] = set()
    for key in sorted(key for key in reader.content_keys() if kind_of(key) is ROWS):
        listed = reader.retained_files(key)
        try:
            selection = load_selection(reader.files, listed)
        except DamageError:
            selection = None
        if selection is None:
            whole.update(listed)
            continue
        for digest, mask in zip(selection.digests, selection.used(), strict=True):
            used[digest] = used[digest] | mask if digest in used else mask
            users[digest].add(key)
    repacks: list[Repack] = []
    for digest, mask in used.items():
        if digest not in whole and not mask.all() and is_sound(reader.files, digest, once=True):
            joined = Repack({digest: mask}, users[digest])
            for other in [each for each in repacks if each.keys & joined.keys]:
                repacks.remove(other)
                joined = Repack(other.kept | joined.kept, other.keys | joined.keys)
            repacks.append(joined)
    return repacks


def repack(writer: Writer, plan: Repack) -> None:
    """Point the contents at copies of their files. No scan may have run since the plan was made."""
    copies = {digest: _copy(writer.files, writer.staging, digest, mask) for digest, mask in plan.kept.items()}
    for key in sorted(plan.keys):
        old = load_selection(writer.files, writer.retained_files(key))
        assert old is not None
        writer.list_files(key, _moved(old, plan.kept, copies).stage(writer.staging))


def _copy(files: Files, staging: Staging, digest: str, kept: Mask) -> str:
    file = RowFile(files, digest)
    assert file.profile is not None
    is_large = bytes_of(file.read(0, file.schema.names)) * file.batch_count > LARGE_BYTES
    writer = RowWriter(staging, file.profile, is_large)
    for number, mask in enumerate(np.split(kept, np.cumsum(file.sizes)[:-1])):
        rows = np.flatnonzero(mask)
        batch = storable(file.read(number, file.schema.names), None if mask.all() else rows)
        writer.add(batch, file.hashes(number).take(rows))
    ((copy, _),) = writer.finish()
    return copy


def _moved(old: Selection, kept: Mapping[str, Mask], copies: Mapping[str, str]) -> Selection:
    masks: Sequence[Mask] = [
        kept[digest] if digest in kept else np.ones(count, np.bool_)
        for digest, count in zip(old.digests, old.counts, strict=True)
    ]
    positions = np.concatenate(masks).cumsum().take(old.positions) - 1
    return Selection([copies.get(d, d) for d in old.digests], [int(mask.sum()) for mask in masks], positions)
