"""The logic record of plain SQL, where what was written is what runs."""

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import digest
from pipewhy_arrow.logic.words import words
from pipewhy_arrow.schema.codes import LogicOrigin


def sql_logic(
    origin: LogicOrigin, sql: str, dialect: str, parser: Parser, *, stateful: bool, opaque: bool
) -> Logic:
    """Describe ``sql``, which is one or more statements that build one dataset."""
    script = parser.parse(sql, dialect)
    return Logic(
        origin=origin,
        code=sql,
        sql=sql,
        dialect=dialect,
        parser=parser.version,
        code_digest=digest(words(sql, dialect)),
        config_digest="",
        sql_digest=script.digest,
        volatile=script.volatile,
        stateful=stateful,
        opaque=opaque,
    )
