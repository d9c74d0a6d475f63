"""Why a model could not be replayed, in words."""

from typing import Final

from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError

_WORDS: Final = {
    ReplayReason.DISABLED: "replay is turned off",
    ReplayReason.NO_SQL: "it has no SQL to run",
    ReplayReason.SEVERAL_BUILDS: "several texts of SQL build it",
    ReplayReason.NOT_TRANSLATED: "its SQL could not be turned into DuckDB's",
    ReplayReason.MASKED: "a credential was masked in its SQL",
    ReplayReason.HOOK: "a hook may change its rows",
    ReplayReason.CYCLE: "it is in a cycle",
    ReplayReason.INPUT_NOT_READ: "the scan did not read {}",
    ReplayReason.INPUT_NOT_IN_LINEAGE: "its SQL reads a table that its lineage lacks",
    ReplayReason.INPUT_WRITTEN: "it may be from before a write to {}, whose earlier rows are not known",
    ReplayReason.INPUTS_LOADING: "it may have been built while several inputs were still gaining rows",
    ReplayReason.ROWS_NOT_RETAINED: "the rows of {} are not retained",
    ReplayReason.IGNORED_COLUMN: "it may read an ignored column of {}",
    ReplayReason.PADDED_TEXT: "it may read a padded CHAR of {}, whose spaces count in DuckDB",
    ReplayReason.NO_EARLIER_ROWS: "it builds on its own rows, and no earlier scan has them",
    ReplayReason.STRATEGY_UNKNOWN: "how it merges new rows into its own is not known",
    ReplayReason.UNSEEN_RUNS: "an earlier run may have taken new rows that then changed in its input",
    ReplayReason.NO_FULL_REFRESH: "it builds on its own rows, and its SQL on a full refresh is not known",
    ReplayReason.FAILED: "its SQL failed in DuckDB{}",
    ReplayReason.REFUSED: "its SQL needs a file, the network, an extension or a setting",
    ReplayReason.TIMED_OUT: "its SQL ran past the timeout under [replay]",
    ReplayReason.OUT_OF_MEMORY: "its SQL needs more than the memory under [replay]",
    ReplayReason.CLOCK_OR_CHANCE: "the clock or chance decides which rows it reads",
    ReplayReason.BEYOND_TIES: "ties decide some cells, which hold numbers far from any that its SQL gave",
    ReplayReason.ROUNDING: "it differs from its SQL's result only in the last digit of rounded numbers",
    ReplayReason.NEVER_REPRODUCED: "replay has never reproduced it, so the difference may be the engine's",
    ReplayReason.EDITED: "replay has not reproduced it since its logic was edited",
}


def in_words(error: NotReplayableError) -> str:
    """A clause that can follow "not replayed, because"."""
    detail = error.detail and (f" ({error.detail})" if error.reason is ReplayReason.FAILED else error.detail)
    return _WORDS[error.reason].format(detail)
