"""``pipewhy gc``: apply a retention policy, and remove all else that the store no longer needs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import GcSection
from pipewhy_arrow.config.values import nanoseconds
from pipewhy_arrow.history.retention import Fate, Limit, Policy, prune, prune_damaged
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError, NotFoundError, StoreError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.workspace import COLLECTED
from pipewhy_arrow.schema.text import counted
from pipewhy_arrow.store.damaged import find_damaged, suspect_files
from pipewhy_arrow.store.garbage import Collected, Rewrite, collect, foresee
from pipewhy_arrow.store.statistics import drop_statistics
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.writer import Writer

_DRY_RUN: Final = Limitation(LimitationCode.DRY_RUN, "Nothing was changed. This is what gc would do now.")
_IN_USE: Final = Limitation(
    LimitationCode.STORE_IN_USE,
    "Another command is still using the store, so no scans, rows or files were removed, and erased text "
    "may still be on the disk. Run gc again.",
)


def policy_of(section: GcSection, **given: int | str | None) -> Policy:
    """Each value that is given replaces the section's. Raises ``InvalidInputError`` for a bad one."""
    values = {key: getattr(section, key) if value is None else value for key, value in given.items()}
    limits = {key: _limit(key, value) for key, value in values.items() if value is not None}
    rows = limits.pop("keep_rows", None)
    return Policy(tuple(limits.values()), rows)


def _limit(key: str, value: int | str) -> Limit:
    flag, text = key.replace("_", "-"), str(value)
    is_count = text.isascii() and text.isdecimal() and len(text) < 19 and int(text) > 0
    if is_count and key != "keep_within":
        return Limit(f"{flag} {text}", count=int(text))
    count, span = "a number of scans, from 1", "a length of time with its unit, such as 36h, 90d or 12w"
    wanted = {"keep_last": count, "keep_within": span}.get(key, f"{count}, or {span}")
    refusal = InvalidInputError(f"--{flag} cannot be {value!r}.", f"Give {wanted}.")
    if key == "keep_last":
        raise refusal
    try:
        return Limit(f"{flag} {text}", span_ns=nanoseconds(text))
    except ConfigError:
        raise refusal from None


def gc(
    root: Path,
    keep_last: int | None = None,
    keep_within: str | None = None,
    keep_rows: int | str | None = None,
    drop_damaged: bool = False,
    dry_run: bool = False,
) -> Answer:
    policy = policy_of(
        load_config(root).gc, keep_last=keep_last, keep_within=keep_within, keep_rows=keep_rows
    )
    store = Store(root)
    suspects = suspect_files(store) if drop_damaged else set()
    if policy != Policy() and not dry_run:
        _measure(store, root)
    fates: list[Fate] = []
    rows: list[dict[str, Any]] = []

    def apply(writer: Writer) -> None:
        fates.clear()
        rows.clear()
        if drop_damaged:
            damaged = find_damaged(writer, suspects)
            fates.extend(prune_damaged(writer, damaged))
            drop_statistics(writer, damaged.statistics)
            others = (
                len(damaged.statistics) + len(damaged.contents) + len(damaged.owners) + len(damaged.slots)
            )
            rows.append({"step": "other damaged items dropped", "count": others})
        fates.extend(prune(writer, policy, time.time_ns()))
        drop_statistics(writer)

    done = (foresee if dry_run else collect)(store, apply)
    # Joining or rewriting small files can take a few bytes more than it frees.
    file_bytes = max(done.file_bytes, 0)
    rows = [
        *_runs(sorted(fates, key=lambda fate: fate.number)),
        *rows,
        {"step": "files rewritten", "count": done.rewritten},
        {"step": "ledger segments merged", "count": done.segments},
        {"step": "unused files deleted", "count": done.files, "bytes_freed": file_bytes},
        {"step": "staging folders deleted", "count": done.folders, "bytes_freed": done.folder_bytes},
        {"step": "catalog rebuilt", "bytes_freed": done.catalog_bytes},
    ]
    context = {"bytes_freed": file_bytes + done.folder_bytes + done.catalog_bytes}
    limitations = [*([_DRY_RUN] if dry_run else []), *_left(done)]
    batch = COLLECTED.from_rows([{"reasons": []} | row for row in rows], context, limitations)
    is_complete = done.alone and done.no_room_for.isdisjoint([Rewrite.ERASED, Rewrite.ROWS])
    return Answer(batch, Outcome.CLEAR if is_complete else Outcome.INCONCLUSIVE)


def _measure(store: Store, root: Path) -> None:
    """Statistics outlive the rows, so those that no ``why`` has measured are measured first."""
    from pipewhy_arrow.history.measuring import Measurer

    with suppress(NotFoundError, StoreError), store.in_use():
        measurer = Measurer(store, load_config(root))
        measurer.measure_all()
        measurer.keep()


def _runs(fates: Sequence[Fate]) -> Iterator[dict[str, Any]]:
    """One row for each run of consecutive snapshots that fare alike."""
    alike = groupby(enumerate(fates), lambda each: (each[1].number - each[0], each[1].step, each[1].reasons))
    for (_, step, reasons), run in alike:
        numbers = [fate.number for _, fate in run]
        span = {"first_snapshot": numbers[0], "last_snapshot": numbers[-1]}
        yield {"step": step.value, "count": len(numbers), "reasons": reasons} | span


def _left(done: Collected) -> Iterator[Limitation]:
    if done.folders_in_use:
        folders = counted(done.folders_in_use, "staging folder")
        yield Limitation(
            LimitationCode.STAGING_IN_USE, f"Left {folders} that a running command may be using."
        )
    if steps := [step.value for step in Rewrite if step in done.no_room_for]:
        message = f"The disk had no room to {', or to '.join(steps)}. Run gc again when it has."
        yield Limitation(LimitationCode.DISK_FULL, message)
    if not done.alone:
        yield _IN_USE
