"""A registry's policy, and its canonical keys: compact JSON arrays, with each uint64 as a string."""

import json
from dataclasses import dataclass
from itertools import product
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.observations import SUPPORTED
from pipewhy_arrow.incidents.dictionary import KEY, assemble, blocks
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.ranking import EarliestResult
from pipewhy_arrow.schema.arguments import as_uint64, require_text
from pipewhy_arrow.schema.codes import NULL_ID, Mode
from pipewhy_arrow.schema.errors import InvalidInputError, SchemaVersionError

GROUPING_POLICY: Final = "anchored-window-v1"
LATE_POLICY: Final = "separate-late-v1"

CATEGORY: Final = "DIRECT_CONTENT_CHANGE"
OBSERVATION_HEAD: Final = '["observed-divergence-v1",'
TIMING_HEAD: Final = '["observation-window-v1",'
REFERENCE_IDS: Final = ("edge_id", "source_id", "target_id", "evidence_id", "transform_id")

RESTORE: Final = "The registry was changed after it was written. Load an untouched copy."

# JSON has many spellings of one string. This is the one that `json_items` writes.
_TEXT: Final = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00(?:0[0-7bef]|1[0-9a-f]))+"'
_ARTIFACT: Final = r'^\[(?:"(?:[^"\\]|\\.)*",){5}"(?P<id>[0-9]+)'


@dataclass(frozen=True)
class IncidentPolicy:
    """An episode lasts ``recurrence_window_ns`` from the start of its first observation.

    Only times on the clock named ``clock_domain`` are compared. Neither has a default.
    """

    recurrence_window_ns: int
    clock_domain: str

    def __post_init__(self) -> None:
        window = as_uint64("recurrence_window_ns", self.recurrence_window_ns)
        if not window:
            raise InvalidInputError("recurrence_window_ns is 0.", "Give a positive number of nanoseconds.")
        object.__setattr__(self, "recurrence_window_ns", window)
        require_text("clock_domain", self.clock_domain)

    def to_json(self) -> dict[str, str]:
        return {
            "policy": GROUPING_POLICY,
            "recurrence_window_ns": str(self.recurrence_window_ns),
            "clock_domain": self.clock_domain,
            "late_policy": LATE_POLICY,
        }


def json_items(*values: Any) -> str:
    """``values`` as they stand between the brackets of a key."""
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))[1:-1]


def group_head(policy: IncidentPolicy) -> str:
    """How every group key of this policy starts."""
    return f"[{json_items(GROUPING_POLICY, str(policy.recurrence_window_ns), policy.clock_domain)},"


def group_keys(divergence: DivergenceResult, policy: IncidentPolicy) -> pa.Array:
    data = divergence.comparison.after.context
    return join(
        f'{group_head(policy)}{json_items(data.namespace, data.scope)},"',
        divergence.columns["artifact_id"],
        f'",{json_items(CATEGORY, data.algorithm_id, data.profile_id, data.schema_id, data.mode.value)}]',
    )


def observation_keys(divergence: DivergenceResult, groups: pa.Array) -> pa.Array:
    comparison, rows = divergence.comparison, divergence.columns["comparison_index"].view(np.int64)
    return join(
        OBSERVATION_HEAD,
        groups,
        f',{json_items(comparison.before.context.snapshot_id, comparison.after.context.snapshot_id)},"',
        comparison.columns["before_observation_id"].take(rows),
        '","',
        comparison.columns["after_observation_id"].take(rows),
        f'",{json_items(divergence.context.source_version)},[',
        _references(divergence),
        "]]",
    )


def timing_keys(ranking: EarliestResult) -> tuple[pa.Array, Positions]:
    """The distinct timing keys, and which of them each candidate has."""
    columns = ranking.columns
    clocks = pa.array([json_items(clock) for clock in (*ranking.clock_domains, None)], KEY)
    keys = join(
        TIMING_HEAD,
        columns["time_valid"],
        ",",
        clocks.take(np.minimum(columns["clock_id"], len(clocks) - 1)),
        ',"',
        columns["started_at_ns"],
        '","',
        columns["finished_at_ns"],
        '"]',
    ).dictionary_encode()
    return keys.dictionary, keys.indices.to_numpy().astype(np.int64)


def join(*parts: str | Ids | pa.Array) -> pa.Array:
    """Row by row, the parts end to end. Numbers are written in decimal."""
    texts = [pa.scalar(part, KEY) if isinstance(part, str) else pc.cast(part, KEY) for part in parts]
    lengths: Any = sum(
        np.asarray(pc.binary_length(text)) if isinstance(text, pa.Array) else len(text.as_buffer())
        for text in texts
    )

    def block(rows: slice) -> pa.Array:
        cut = (text[rows] if isinstance(text, pa.Array) else text for text in texts)
        return pc.binary_join_element_wise(*cut, pa.scalar("", KEY))

    return assemble(lengths, map(block, blocks(len(lengths))))


def _references(divergence: DivergenceResult) -> pa.Array:
    """The checks that support each candidate, by edge ID and then endpoint."""
    support = divergence.support_columns
    candidates, checks = (support[name].astype(np.int64) for name in ("candidate_index", "check_index"))
    ids = {
        name: np.array([getattr(check, name) for check in divergence.checks], np.uint64).take(checks)
        for name in REFERENCE_IDS
    }
    parts = [part for values in ids.values() for part in ('"', values, '",')]
    references = join("[", *parts, support["endpoint"], "]")
    order = np.lexsort((support["endpoint"], ids["edge_id"], candidates))
    counts = np.bincount(candidates, minlength=len(divergence.columns["artifact_id"]))
    lists = pa.LargeListArray.from_arrays(np.append(0, counts.cumsum()), references.take(order))
    return pc.binary_join(lists, pa.scalar(",", KEY))


def _decimal(largest: int) -> str:
    """A pattern for the numbers up to ``largest``, without leading zeros. Its digits start above 0."""
    digits = str(largest)
    options = ["0", f"[1-9][0-9]{{0,{len(digits) - 2}}}", digits]
    for place, digit in enumerate(map(int, digits)):
        if digit > (lowest := int(place == 0)):
            options.append(f"{digits[:place]}[{lowest}-{digit - 1}][0-9]{{{len(digits) - place - 1}}}")
    return f"(?:{'|'.join(options)})"


_ID: Final = f'"{_decimal(NULL_ID - 1)}"'
_U64: Final = f'"{_decimal(NULL_ID)}"'
_GROUP: Final = rf'^\[(?:{_TEXT},){{5}}{_ID},"{CATEGORY}",(?:{_TEXT},){{3}}"(?:{"|".join(Mode)})"\]$'
_REFERENCE: Final = rf"\[(?:{_ID},){{4}}{_U64},[01]\]"
_OBSERVATION: Final = rf"^{_TEXT},{_TEXT},{_ID},{_ID},{_TEXT},\[(?:{_REFERENCE}(?:,{_REFERENCE})*)?\]\]$"
_TIMING: Final = rf'^\{TIMING_HEAD}(?:0,null,"0","0"|1,(?:null|{_TEXT}),{_U64},{_U64})\]$'


def check_groups(keys: pa.Array, rows: Positions, policy: IncidentPolicy) -> None:
    refuse(~_matches(keys, _GROUP), rows, "a group key that is not canonical")
    refuse(~_mask(pc.starts_with(keys, group_head(policy))), rows, "a group key of another policy")
    endings = (f",{json_items(CATEGORY, *kind)}]" for kind in product(*SUPPORTED.values(), Mode))
    known = np.logical_or.reduce([_mask(pc.ends_with(keys, ending)) for ending in endings])
    if not known.all():
        raise SchemaVersionError(
            f"Row {rows[known.argmin()]} of registry_events is of a fingerprint algorithm, profile or schema "
            "that this PipeWhy does not know.",
            "Upgrade PipeWhy, or load an untouched copy.",
        )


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
