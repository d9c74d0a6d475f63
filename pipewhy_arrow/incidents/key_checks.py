"""Keys from outside: are they canonical, and what do they say?

Each function takes one key for each of some events, and those events' rows, to name in an error.
"""

from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.incidents.keys import (
    CATEGORY,
    OBSERVATION_HEAD,
    REFERENCE_IDS,
    TIMING_HEAD,
    group_head,
    join,
    json_items,
)
from pipewhy_arrow.incidents.policy import IncidentPolicy
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.schema.codes import NULL_ID, Mode
from pipewhy_arrow.schema.errors import InvalidInputError

RESTORE: Final = "The registry was changed after it was written. Load an untouched copy."


def _decimal(largest: int) -> str:
    """A pattern for the numbers up to ``largest``, without leading zeros. Its digits start above 0."""
    digits = str(largest)
    options = ["0", f"[1-9][0-9]{{0,{len(digits) - 2}}}", digits]
    for place, digit in enumerate(map(int, digits)):
        if digit > (lowest := int(place == 0)):
            options.append(f"{digits[:place]}[{lowest}-{digit - 1}][0-9]{{{len(digits) - place - 1}}}")
    return f"(?:{'|'.join(options)})"


# JSON has many spellings of one string. This is the one that `json_items` writes.
_TEXT: Final = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00(?:0[0-7bef]|1[0-9a-f]))+"'
_ID: Final = f'"{_decimal(NULL_ID - 1)}"'
_U64: Final = f'"{_decimal(NULL_ID)}"'
_GROUP: Final = rf'^\[(?:{_TEXT},){{5}}{_ID},"{CATEGORY}",(?:{_TEXT},){{3}}"(?:{"|".join(Mode)})"\]$'
_ARTIFACT: Final = r'^\[(?:"(?:[^"\\]|\\.)*",){5}"(?P<id>[0-9]+)'
_REFERENCE: Final = rf"\[(?:{_ID},){{4}}{_U64},[01]\]"
_OBSERVATION: Final = rf"^{_TEXT},{_TEXT},{_ID},{_ID},{_TEXT},\[(?:{_REFERENCE}(?:,{_REFERENCE})*)?\]\]$"
_TIMING: Final = rf'^\{TIMING_HEAD}(?:0,null,"0","0"|1,(?:null|{_TEXT}),{_U64},{_U64})\]$'


def check_groups(keys: pa.Array, rows: Positions, policy: IncidentPolicy) -> None:
    refuse(~_matches(keys, _GROUP), rows, "a group key that is not canonical")
    refuse(~_mask(pc.starts_with(keys, group_head(policy))), rows, "a group key of another policy")


def check_observations(keys: pa.Array, groups: pa.Array, rows: Positions) -> None:
    """``groups`` has the group key, already checked, of each event's episode."""
    # Every mode ends in these letters, and a quote after a letter ends a string. So the first
    # match is the end of the group key, whatever the names in it hold.
    ending = 'ordered"]'
    halves = pc.split_pattern(keys, f"{ending},", max_splits=1)
    malformed = "an observation key that is not canonical"
    refuse(pc.list_value_length(halves).to_numpy() != 2, rows, malformed)
    heads, tails = pc.list_element(halves, 0), pc.list_element(halves, 1)
    refuse(~_matches(tails, _OBSERVATION), rows, malformed)
    elsewhere = _mask(pc.not_equal(join(heads, ending), join(OBSERVATION_HEAD, groups)))
    refuse(elsewhere, rows, "an observation key of another version, or of another group than its incident_id")
    supported = np.flatnonzero(~_mask(pc.ends_with(tails, "[]]")))
    if len(supported):
        _check_references(tails.take(supported), groups.take(supported), rows.take(supported))


def read_timings(keys: pa.Array, rows: Positions, policy: IncidentPolicy) -> dict[str, Ids]:
    """The ``started_at_ns``, ``finished_at_ns`` and ``clock_compatible`` of each timing key."""
    refuse(~_matches(keys, _TIMING), rows, "a timing key that is not canonical")
    parts = pc.split_pattern(keys, ',"', max_splits=2, reverse=True)
    starts, finishes = (_numbers(pc.list_element(parts, place)) for place in (1, 2))
    refuse(finishes < starts, rows, "a window that finishes before it starts")
    compatible = _mask(pc.starts_with(keys, f"{TIMING_HEAD}{json_items(1, policy.clock_domain)},"))
    return {
        "started_at_ns": starts,
        "finished_at_ns": finishes,
        "clock_compatible": compatible.astype(np.uint64),
    }


def artifacts_of(groups: pa.Array) -> Ids:
    """The artifact of each group key. The keys have been checked."""
    return _numbers(pc.extract_regex(groups, _ARTIFACT).field("id"))


def refuse(wrong: Mask, rows: Positions, what: str) -> None:
    if wrong.any():
        raise InvalidInputError(f"Row {rows[wrong.argmax()]} of registry_events has {what}.", RESTORE)


def _check_references(tails: pa.Array, groups: pa.Array, rows: Positions) -> None:
    lists = pc.list_element(pc.split_pattern(tails, ",[[", max_splits=1, reverse=True), 1)
    items = pc.split_pattern(lists, ",")
    width = len(REFERENCE_IDS) + 1
    owners = pc.list_parent_indices(items).to_numpy()[::width]
    table = _numbers(items.flatten()).reshape(-1, width)
    edges, sources, targets, _, _, endpoints = table.T
    artifacts = artifacts_of(groups).take(owners)
    rows = rows.take(owners)
    refuse(np.where(endpoints, targets, sources) != artifacts, rows, "a reference to another artifact's edge")

    # An edge comes twice only as a self-edge: once for each end, with the same IDs.
    other_end = (table[1:, :-1] == table[:-1, :-1]).all(axis=1) & (endpoints[1:] > endpoints[:-1])
    in_order = (owners[1:] != owners[:-1]) | (edges[1:] > edges[:-1]) | other_end
    refuse(~in_order, rows[1:], "references that repeat or are out of order")


def _matches(texts: pa.Array, pattern: str) -> Mask:
    return _mask(pc.match_substring_regex(texts.view(pa.large_binary()), pattern))


def _mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False))


def _numbers(texts: pa.Array) -> Ids:
    return np.asarray(pc.ascii_trim(texts, '["]').cast(pa.uint64()).to_numpy())
