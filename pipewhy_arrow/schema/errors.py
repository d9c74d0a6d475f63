"""Every error that PipeWhy raises on purpose. Any other exception is a bug."""

from typing import TYPE_CHECKING

from pipewhy_arrow.schema.secrets import mask_message

if TYPE_CHECKING:
    from pipewhy_arrow.schema.codes import ReplayReason


class PipeWhyError(Exception):
    """The root error: what was found and where, then what to try. It never repeats a credential."""

    def __init__(self, message: str, hint: str = "") -> None:
        message = mask_message(message)
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class InvalidInputError(PipeWhyError, ValueError):
    """An argument or a table breaks the rules of the function that got it."""


class InvalidTypeError(InvalidInputError, TypeError):
    """An argument or a column has the wrong type."""


class NotFoundError(PipeWhyError, KeyError):
    """A name or an ID selects nothing, or more than one thing."""


class SchemaVersionError(InvalidInputError):
    """A table carries a schema version that this release does not know."""


class ConfigError(PipeWhyError):
    """The workspace or its ``pipewhy.toml`` is missing or wrong."""


class FormatError(PipeWhyError):
    """A lineage file cannot be read."""


class ReadError(PipeWhyError):
    """A source or a table cannot be read. A scan records this and goes on."""


class NotReplayableError(PipeWhyError):
    """Replay can give no verdict on a model. ``detail`` is a name, or DuckDB's words about the SQL."""

    def __init__(self, reason: "ReplayReason", detail: str = "") -> None:
        super().__init__(f"The model cannot be replayed: {reason}.", detail)
        self.reason, self.detail = reason, detail


class StoreError(PipeWhyError):
    """The store is damaged, busy, too new or cannot be written."""


class DamageError(StoreError):
    """A stored file, or the catalog, is missing or is not as it was written."""

    def __init__(
        self, message: str, hint: str = "Run `pipewhy verify` to see what that affects, and what to do."
    ) -> None:
        super().__init__(message, hint)


class RuleError(InvalidInputError):
    """A record, or a step, breaks the named rule of the lineage ledger."""

    def __init__(self, rule: str, message: str, hint: str = "") -> None:
        super().__init__(f"Refused by the {rule} rule: {message}", hint)
        self.args = (rule, mask_message(message), hint)
        self.rule = rule


def missing_extra(needed_for: str, extra: str) -> ConfigError:
    """The error for a feature whose optional dependencies are not installed."""
    return ConfigError(f"{needed_for} needs the {extra} extra.", f'Run `pip install ".[{extra}]"`.')
