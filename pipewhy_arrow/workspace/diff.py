"""``pipewhy diff``: the rows that differ, between our own scans or against another team's bundle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.diff.compare import diff_datasets
from pipewhy_arrow.history.scans import Selector
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.store import Store


def diff(
    root: Path,
    dataset: str,
    other: str | None,
    before: Selector | None,
    after: Selector | None,
    key: Sequence[str],
    against: Path | None,
    where: str | None,
) -> Answer:
    key = [key] if isinstance(key, str) else key
    for name in key:
        require_type("A key column", name, str)
    if where is not None:
        require_type("where", where, str)
        if against is not None:
            raise InvalidInputError("--where does not go with --against: a sketch has no rows to select.")
        from pipewhy_arrow.replay.session import ReplaySession
        from pipewhy_arrow.replay.where import narrowed

        with ReplaySession(Store(root), load_config(root).replay) as replay:
            narrow = partial(narrowed, replay.sandbox, where)
            return diff_datasets(root, dataset, other, before, after, key, narrow)
    if against is not None:
        if before is not None:
            raise InvalidInputError(
                "--before does not go with --against: the bundle is the other side.",
                "Choose the scan of your copy with --after.",
            )
        from pipewhy_arrow.bundles.diff_against import diff_against

        return diff_against(root, against, dataset, other, after, key)
    return diff_datasets(root, dataset, other, before, after, key)
