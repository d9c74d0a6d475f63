"""What makes an observed change the same one when it is found again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from pipewhy_arrow.incidents.dictionary import KeyDictionary
from pipewhy_arrow.incidents.keys import IncidentPolicy, group_keys, observation_keys, timing_keys
from pipewhy_arrow.lineage.ranking import EarliestResult
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only_columns
from pipewhy_arrow.schema.tables.incidents import INCIDENT_OBSERVATIONS


@dataclass(frozen=True, eq=False)
class IncidentObservations(ArrowResult):
    """The keys and timing of each candidate. ``keys`` has ``payload``, ``offsets`` and ``lengths``."""

    ranking: EarliestResult
    policy: IncidentPolicy
    columns: Columns
    keys: KeyDictionary

    def resolve_key(self, key_id: int) -> str:
        """The full text of a key. Raises ``NotFoundError`` for an ID that this result lacks."""
        return self.keys.resolve(key_id)

    @cached_property
    def batch(self) -> pa.RecordBatch:
        inherited = self.ranking.metadata
        context = inherited.context | {"policy": self.policy.to_json()}
        return INCIDENT_OBSERVATIONS.batch(self.columns, context, inherited.limitations)


def incident_observations(ranking: EarliestResult, policy: IncidentPolicy) -> IncidentObservations:
    """Give every candidate, earliest or not, its group, observation and timing keys.

    The order of the checks, and that of the clocks, make no difference. Nothing is registered.
    """
    require_type("ranking", ranking, EarliestResult)
    require_type("policy", policy, IncidentPolicy)
    timing, clocks = ranking.columns, ranking.clock_domains
    rows, starts, finishes = timing["candidate_index"], timing["started_at_ns"], timing["finished_at_ns"]
    compatible = np.zeros(len(rows), np.bool_)
    if policy.clock_domain in clocks:
        compatible = timing["clock_id"] == clocks.index(policy.clock_domain)

    # Each candidate is another artifact, so only timing keys can repeat.
    groups = group_keys(ranking.divergence, policy)
    timings, timing_rows = timing_keys(ranking)
    keys = KeyDictionary.of(groups, observation_keys(ranking.divergence, groups), timings)
    columns = read_only_columns(
        candidate_index=rows,
        group_key_id=rows,
        observation_key_id=rows + np.uint64(len(rows)),
        timing_key_id=(timing_rows + 2 * len(rows)).astype(np.uint64),
        started_at_ns=starts,
        finished_at_ns=finishes,
        time_valid=timing["time_valid"],
        clock_compatible=compatible.astype(np.uint64),
        mergeable=(compatible & (finishes - starts < policy.recurrence_window_ns)).astype(np.uint64),
    )
    return IncidentObservations(ranking, policy, columns, keys)
