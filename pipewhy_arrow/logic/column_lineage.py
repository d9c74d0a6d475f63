"""What is asked and answered about a dataset's columns, as records that need no sqlglot."""

import msgspec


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

    ``form`` is equal for two versions of the SQL that compute it in the same way.
    """

    form: str = ""
    direct: tuple[int, ...] = ()
    indirect: tuple[int, ...] = ()
    volatile: bool = False
    resolved: bool = True

    @property
    def is_copy(self) -> bool:
        """Whether it is one input column as it stands, whose form is its name and not a digest."""
        return self.form.startswith("(")


class ColumnLineage(msgspec.Struct, frozen=True):
    """The inputs of each live column (None if the SQL does not make it), and of the choice of rows.

    ``tables`` are the positions of the inputs that the SQL names. ``order`` is the form of a final
    ORDER BY. If there is a ``problem``, nothing else is known.
    """

    columns: tuple[Inputs | None, ...] = ()
    rows: Inputs = Inputs()
    order: str = ""
    tables: tuple[int, ...] = ()
    monotone: bool = False
    problem: str | None = None
