"""What parsing finds in SQL, as plain records that can be cached and read without sqlglot."""

from enum import StrEnum

import msgspec

from pipewhy_arrow.logic.digest import digest


class Name(msgspec.Struct, frozen=True, omit_defaults=True):
    """A table by its unquoted ``parts``, or a file by its ``path`` (also a glob or a URL).

    Where ``exact_case`` is set, the parts are already folded as the dialect folds them.
    """

    parts: tuple[str, ...] = ()
    path: str | None = None
    exact_case: bool = False

    @property
    def dotted(self) -> str:
        return ".".join(self.parts)

    @property
    def key(self) -> tuple[str, str | None]:
        """Equal for two spellings that differ only in a case that does not matter."""
        return self.dotted if self.exact_case else self.dotted.casefold(), self.path


class Action(StrEnum):
    """What a statement does to its target."""

    QUERY = "query"  # Returns rows, and has no target.
    REPLACE = "replace"  # Afterwards, the target holds only rows that this statement made.
    MODIFY = "modify"  # Adds to, changes or removes the rows that were there.
    CLEAR = "clear"  # Leaves an empty table.
    DECLARE = "declare"  # Leaves an empty table, or the one that was there.
    DROP = "drop"
    RENAME = "rename"  # Its one input becomes the target.
    DEFINE = "define"  # The target is a macro or a function.
    UNPARSED = "unparsed"


class Statement(msgspec.Struct, frozen=True, omit_defaults=True):
    """One statement, found at ``sql[start:end]``.

    ``digest`` leaves out comments and formatting. ``calls`` are the functions that the dialect
    does not define, in lower case. ``hidden`` are the functions whose inputs cannot be listed.
    ``excess`` is set if it is UNPARSED because of a limit: the end of a sentence, and what to do.
    """

    action: Action
    start: int
    end: int
    line: int
    digest: str = ""
    target: Name | None = None
    inputs: tuple[Name, ...] = ()
    calls: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    temporary: bool = False
    volatile: bool = False
    excess: str = ""


class Script(msgspec.Struct, frozen=True):
    """The statements of one text, less those that neither read nor write rows."""

    statements: tuple[Statement, ...]

    @property
    def parsed(self) -> bool:
        return all(statement.action is not Action.UNPARSED for statement in self.statements)

    @property
    def excess(self) -> str:
        return next((statement.excess for statement in self.statements if statement.excess), "")

    @property
    def digest(self) -> str | None:
        """The comparable form of the whole text, or None if some of it could not be parsed."""
        return digest([statement.digest for statement in self.statements]) if self.parsed else None

    @property
    def inputs(self) -> list[Name]:
        return list({name.key: name for statement in self.statements for name in statement.inputs}.values())

    @property
    def volatile(self) -> bool:
        return any(statement.volatile for statement in self.statements)

    @property
    def opaque(self) -> bool:
        """Whether it may read more than ``inputs``."""
        return not self.parsed or any(statement.hidden for statement in self.statements)
