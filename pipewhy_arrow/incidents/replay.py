"""A saved registry, proved consistent by registering its observations again."""

from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.incidents.allocation import KEY_IDS, Allocation
from pipewhy_arrow.incidents.dictionary import KeyDictionary, first_uses
from pipewhy_arrow.incidents.keys import (
    RESTORE,
    IncidentPolicy,
    check_groups,
    check_observations,
    read_timings,
    refuse,
)
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Columns

# Checking copies the keys several times over, so it takes a block of them at a time.
_BLOCK_ROWS: Final = 16_384


def replay(
    policy: IncidentPolicy, episodes: Columns, events: Columns, texts: pa.Array
) -> tuple[Allocation, KeyDictionary]:
    """The state that these events lead to. It shares no memory with the arguments.

    ``texts`` is valid UTF-8. Raises ``InvalidInputError``, with the row, unless the keys are
    canonical and the arguments equal that state in every value.
    """
    rows = np.arange(len(events["flags"]))
    in_episode = _positions("registry_events", "incident_id", events, len(episodes["group_key_id"]))
    groups = _positions("registry_episodes", "group_key_id", episodes, len(texts)).take(in_episode)
    observations, timings = (_positions("registry_events", name, events, len(texts)) for name in KEY_IDS[1:])

    firsts = first_uses(groups, len(texts))
    check_groups(texts.take(groups.take(firsts)), firsts, policy)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        check_observations(texts.take(observations[block]), texts.take(groups[block]), rows[block])
    repeated = np.ones(len(rows), np.bool_)
    repeated[first_uses(observations, len(texts))] = False
    refuse(repeated, rows, "the observation of an earlier row")

    uses = np.column_stack([groups, observations, timings])
    _check_numbering(uses.ravel(), len(texts))
    keys = KeyDictionary.of(pa.concat_arrays([texts]))
    if (duplicate := keys.first_duplicate()) is not None:
        raise InvalidInputError(f"Row {duplicate} of registry_keys repeats an earlier key.", RESTORE)

    firsts = first_uses(timings, len(texts))
    timing = read_timings(texts.take(timings.take(firsts)), firsts, policy)
    # Keys are numbered by first use, so these IDs ascend.
    which = np.searchsorted(timings.take(firsts), timings)
    arrivals = {name: values.take(which) for name, values in timing.items()}
    arrivals |= {name: ids.astype(np.uint64) for name, ids in zip(KEY_IDS, uses.T, strict=True)}
    allocation = Allocation().append(arrivals, policy.recurrence_window_ns)
    require_same("registry_events", events, allocation.events)
    require_same("registry_episodes", episodes, allocation.episodes)
    return allocation, keys


def require_same(table: str, saved: Columns, expected: Columns) -> None:
    for name, values in expected.items():
        if len(saved[name]) != len(values):
            raise InvalidInputError(f"{table} has {len(saved[name])} rows, not {len(values)}.", RESTORE)
        if (differs := saved[name] != values).any():
            row = differs.argmax()
            raise InvalidInputError(
                f"{table}.{name} is {saved[name][row]} in row {row}, but should be {values[row]}.", RESTORE
            )


def _positions(table: str, name: str, columns: Columns, count: int) -> Positions:
    values = columns[name]
    if (dangling := values >= count).any():
        row = dangling.argmax()
        raise InvalidInputError(f"{table}.{name} is {values[row]} in row {row}, which is no row.", RESTORE)
    return values.astype(np.int64)


def _check_numbering(uses: Positions, count: int) -> None:
    firsts = first_uses(uses, count)
    if len(firsts) < count:
        unused = np.bincount(uses, minlength=count).argmin()
        raise InvalidInputError(f"Row {unused} of registry_keys is never used.", RESTORE)
    early = uses.take(firsts) != np.arange(count)
    refuse(early, firsts // len(KEY_IDS), "a key ID that is not in the order of first use")
