"""Text that stays text: quoted for SQL, or spelled out for the eye."""


def quote_name(name: str) -> str:
    """``name`` as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """``text`` as an SQL literal. Binding a parameter instead would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def spellings(name: str) -> set[str]:
    """A name as it is, and as SQL and messages quote it."""
    return {name, name.replace('"', '""'), name.replace("'", "''"), repr(name)[1:-1]}


def visible(text: str) -> str:
    """Spell out controls, and the marks that hide or reorder text."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
