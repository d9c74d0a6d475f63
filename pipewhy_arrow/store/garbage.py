"""Remove what the store no longer needs, or work out what that would free.

Scans and their rows go in one transaction. Later steps rewrite the files that hold dropped rows or erased
text, join each ledger table into one file, delete unused files and the staging folders of dead commands,
and rebuild the catalog. A step that must write before it frees waits for a later run if the disk is full.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Final, TypeVar

from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.catalog import copied, vacuum
from pipewhy_arrow.store.files import CHECK_DISK, NOT_RECORDED, Files, Staging, writing
from pipewhy_arrow.store.inventory import catalog_bytes
from pipewhy_arrow.store.layout import REFERENCED
from pipewhy_arrow.store.leases import is_abandoned
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.repack import plan_repacks, repack
from pipewhy_arrow.store.reserve import is_lack_of_space, keep_reserve, release_reserve, reserved_bytes
from pipewhy_arrow.store.store import STAGING_PREFIX, Store
from pipewhy_arrow.store.writer import Writer

T = TypeVar("T")
Prune = Callable[[Writer], None]
"""Removes snapshots and rows. It is the first step, and is tried again if the disk was full."""

WAIT_SECONDS: Final = 30
"""How long gc waits for running commands. New ones wait behind it meanwhile, so this is kept short."""

_PARTLY_DONE: Final = "What gc had finished stays done. Run it again for the rest."


class _Unpublished(Staging):
    def publish(self, digest: str, files: Files) -> int:
        return files.path(digest).stat().st_size


class _Overlaid(Files):
    def __init__(self, folder: Path, staged: Path) -> None:
        super().__init__(folder)
        self._staged = staged

    def path(self, digest: str) -> Path:
        return self._staged / digest if (self._staged / digest).exists() else super().path(digest)


@contextmanager
def dry_run_writer(store: Store) -> Iterator[Writer]:
    """A writer whose catalog is in memory, and whose new files stay in a temporary folder."""
    with (
        writing(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="pipewhy-") as name,
        copied(store.catalog_path) as catalog,
    ):
        yield Writer(catalog, _Overlaid(store.files.folder, Path(name)), _Unpublished(Path(name)))


class Rewrite(StrEnum):
    """The steps that need room before they give any back."""

    ERASED = "rewrite the files that hold erased text"
    ROWS = "take the dropped rows out of the files that later scans share"
    LEDGER = "join the ledger's files"
    CATALOG = "rebuild the catalog"


@dataclass
class Collected:
    """What was done. ``file_bytes`` is net of the files that were written in place of others.

    Unless it was ``alone`` in the store, it removed no snapshot, rows or file. ``no_room_for`` has the
    steps that a full disk prevented.
    """

    alone: bool = True
    rewritten: int = 0
    segments: int = 0
    files: int = 0
    file_bytes: int = 0
    folders: int = 0
    folder_bytes: int = 0
    folders_in_use: int = 0
    catalog_bytes: int = 0
    no_room_for: set[Rewrite] = field(default_factory=set)


def collect(store: Store, prune: Prune) -> Collected:
    """Each step is whole by itself, so one that is cut short only leaves more for the next time."""
    done = Collected()
    if not store.files.folder.exists():
        return done
    had_reserve = reserved_bytes(store.folder)
    try:
        # A running scan counts on the rows that it found stored, and a query on its files.
        with store.alone(WAIT_SECONDS) as done.alone:
            _remove(store, prune, done)
        with _if_room(done, Rewrite.CATALOG), writing(store.folder):
            done.catalog_bytes = vacuum(store.catalog_path)
    except StoreError as error:
        if done.no_room_for:
            # With the disk still full, even undoing a step can fail.
            raise StoreError(error.message, f"{CHECK_DISK} {_PARTLY_DONE}") from error
        if NOT_RECORDED not in error.hint:
            raise
        raise StoreError(error.message, error.hint.replace(NOT_RECORDED, _PARTLY_DONE)) from error
    finally:
        if had_reserve and not reserved_bytes(store.folder):
            keep_reserve(store.catalog_path)
    return done


def foresee(store: Store, prune: Prune) -> Collected:
    """What ``collect`` would do now, if it were alone. It needs no right to write to the store."""
    done = Collected()
    if not store.files.folder.exists():
        return done
    _abandoned(store, done)
    with store.in_use(), dry_run_writer(store) as writer:
        sizes = _sizes(store.files.folder, "*.arrow")
        prune(writer)
        done.rewritten, done.segments = writer.remove_erased(), writer.compact_ledger()
        for plan in plan_repacks(writer):
            repack(writer, plan)
            done.rewritten += len(plan.kept)
        _count_files(writer, sizes, done)
        _forget_unused(writer)
        before = catalog_bytes(writer)
        writer.catalog.execute("VACUUM")
        done.catalog_bytes = max(before - catalog_bytes(writer), 0)
    return done


def _remove(store: Store, prune: Prune, done: Collected) -> None:
    # This needs no space, so it can make room for the rest.
    for folder in _abandoned(store, done):
        shutil.rmtree(folder, ignore_errors=True)
    sizes = _sizes(store.files.folder, "*.arrow")
    if done.alone:
        try:
            _commit(store, prune, done)
        except StoreError as error:
            if not is_lack_of_space(error):
                raise
            release_reserve(store.folder)
            _commit(store, prune, done)
    with _if_room(done, Rewrite.ERASED):
        with store.read() as reader:
            has_erased = bool(reader.eraser())
        done.rewritten = _commit(store, Writer.remove_erased, done) if has_erased else 0
    with _if_room(done, Rewrite.LEDGER):
        done.segments = _commit(store, Writer.compact_ledger, done)
    if not done.alone:
        return
    with store.read() as reader:
        plans = plan_repacks(reader)
    # One table at a time, so that the disk need hold only one twice.
    for plan in plans:
        with _if_room(done, Rewrite.ROWS):
            _commit(store, partial(repack, plan=plan), done)
            done.rewritten += len(plan.kept)
    with store.read() as reader:
        _count_files(reader, sizes, done)


def _commit(store: Store, step: Callable[[Writer], T], done: Collected) -> T:
    """Take one step, and delete the files that it leaves unused."""
    with store.staging() as staging:
        with store.write(staging) as writer:
            result = step(writer)
            writer.released.clear()
            unused = _forget_unused(writer) if done.alone else []
        if unused:
            # Files go after a commit has stopped naming them, under the lock by which others add theirs.
            with store.write(staging) as writer:
                for path in _forget_unused(writer):
                    path.unlink()
    return result


@contextmanager
def _if_room(done: Collected, step: Rewrite) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if not is_lack_of_space(error):
            raise
        done.no_room_for.add(step)


def _count_files(reader: Reader, before: Mapping[str, int], done: Collected) -> None:
    """``before`` has the size of each file that was on the disk at the start."""
    used = dict(reader.catalog.execute(f"SELECT digest, bytes FROM files WHERE digest IN ({REFERENCED})"))
    unused = [size for digest, size in before.items() if digest not in used]
    written = [size for d, size in used.items() if d not in before and reader.files.path(d).exists()]
    done.files, done.file_bytes = len(unused), sum(unused) - sum(written)


def _forget_unused(writer: Writer) -> list[Path]:
    """Take the files that nothing refers to out of the catalog, and list all such that are on the disk."""
    writer.catalog.execute(f"DELETE FROM files WHERE digest NOT IN ({REFERENCED})")
    used = {digest for (digest,) in writer.catalog.execute(REFERENCED)}
    return [path for path in writer.files.folder.glob("*.arrow") if path.stem not in used]


def _abandoned(store: Store, done: Collected) -> list[Path]:
    folders = list(store.folder.glob(f"{STAGING_PREFIX}*"))
    found = [folder for folder in folders if is_abandoned(folder)]
    done.folders, done.folders_in_use = len(found), len(folders) - len(found)
    done.folder_bytes = sum(sum(_sizes(folder, "*").values()) for folder in found)
    return found


def _sizes(folder: Path, pattern: str) -> dict[str, int]:
    sizes = {}
    for path in folder.glob(pattern):
        # Another command may delete it meanwhile.
        with suppress(FileNotFoundError):
            sizes[path.stem] = path.stat().st_size
    return sizes
