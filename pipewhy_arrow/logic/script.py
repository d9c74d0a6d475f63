"""What parsing finds in SQL, as plain records that can be cached and read without sqlglot."""

from enum import StrEnum
from hashlib import sha256

import msgspec

from pipewhy_arrow.schema.ledger_codes import Subtype


def digest(*values: object) -> str:
    """Hex digest of JSON values. Their order and framing matter; the order of a dict's keys does not.

    >>> digest("ab", "c") == digest("a", "bc")
    False
    """
    return sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:32]


class Name(msgspec.Struct, frozen=True, omit_defaults=True):
    """A table by its unquoted ``parts``, or a file by its ``path`` (also a glob or a URL).

    Where ``exact_case`` is set, the parts are already folded as the dialect folds them. If a
    script's search path gave some of the parts, the name as ``written`` may also be ``elsewhere`` on it.
    """

    parts: tuple[str, ...] = ()
    path: str | None = None
    exact_case: bool = False
    written: tuple[str, ...] = ()
    elsewhere: tuple[tuple[str, ...], ...] = ()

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
    ASSIGN = "assign"  # Sets variables, and has no target.
    UNPARSED = "unparsed"


class Statement(msgspec.Struct, frozen=True, omit_defaults=True):
    """One statement, found at ``sql[start:end]``.

    ``digest`` leaves out comments and formatting. ``calls`` are the functions that the dialect
    does not define, in lower case. ``hidden`` are the functions whose inputs cannot be listed.
    ``excess`` is set if it is UNPARSED because of a limit: the end of a sentence, and what to do.
    It reads the script's ``variables``, and ``assigns`` others. Where what is written there stands for
    several statements or for another, this one has its own ``plain`` text, and is that ``part`` of them.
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
    variables: tuple[str, ...] = ()
    assigns: tuple[str, ...] = ()
    plain: str = ""
    part: int = 0

    def text(self, sql: str) -> str:
        return self.plain or sql[self.start : self.end]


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


class Question(msgspec.Struct, frozen=True):
    """The SQL that builds one dataset, with its live ``columns`` and those of each of its ``inputs``.

    SQL that is ``merged`` gives rows that something else merges into the table, as dbt does for an
    incremental model. If such a dataset has no ``name``, a table that is no input is taken to be it.
    """

    sql: str
    dialect: str
    name: str | None
    columns: tuple[str, ...]
    inputs: tuple[tuple[str, tuple[str, ...]], ...]
    merged: bool = False


class Inputs(msgspec.Struct, frozen=True, array_like=True):
    """What something depends on. The columns of all inputs are numbered in a row, from 0.

    ``form`` is equal for two versions of the SQL that compute it in the same way. ``subtypes`` says what
    is done with each of the ``direct`` inputs, and then with each of the ``indirect``.
    """

    form: str = ""
    direct: tuple[int, ...] = ()
    indirect: tuple[int, ...] = ()
    volatile: bool = False
    resolved: bool = True
    subtypes: tuple[Subtype, ...] = ()


class ColumnLineage(msgspec.Struct, frozen=True):
    """The inputs of each live column (None if the SQL does not make it), and of the choice of rows.

    ``tables`` are the positions of the inputs that the SQL names. ``order`` is the form of a final
    ORDER BY. If there is a ``problem``, nothing else is known.
    """

    columns: tuple[Inputs | None, ...] = ()
    rows: Inputs = Inputs()
    order: str = ""
    tables: tuple[int, ...] = ()
    problem: str | None = None


class Ties(msgspec.Struct, frozen=True):
    """Where a query's result can depend on the order of its input. See ``ties``."""

    expressions: tuple[str, ...] = ()
    by_value: tuple[str, ...] = ()
    """The query with each tie broken by the lowest value, and by the highest."""
    bounds: tuple[str, ...] = ()
    """The query with every tied row in the first place among its equals, and in the last."""
