"""Keep each version of a model's logic once, with the plan that assertions cite, and read it back."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Final

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.payload import Logic, Materialization, Model
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.schema.codes import LogicOrigin
from pipewhy_arrow.schema.declare import U64
from pipewhy_arrow.schema.ledger_codes import Reproducibility, RunOutcome
from pipewhy_arrow.schema.tables.ledger import LOGIC

_TEXTS: Final = ("code", "sql", "dialect", "parser", "code_digest", "config_digest", "sql_digest")
_FLAGS: Final = ("volatile", "stateful", "opaque")

_UNCAPTURED: Final = {
    "volatile": "the clock or chance",
    "stateful": "its own earlier rows",
    "opaque": "inputs that the lineage may not list",
}


def keep_logic(draft: Draft, versions: Sequence[Logic]) -> list[int]:
    """The ID of each version, adding those that are new."""
    texts = {f"{name}_id": draft.intern([getattr(logic, name) for logic in versions]) for name in _TEXTS}
    described = [
        logic.materialization and msgspec.json.encode(logic.materialization).decode() for logic in versions
    ]
    texts["materialization_id"] = draft.intern([text or None for text in described])
    plain = {name: [getattr(logic, name) for logic in versions] for name in ("origin", *_FLAGS)}
    return list(draft.ensure(LOGIC, len(versions), **texts, **plain).tolist())


def read_logic(ledger: Ledger, logic_id: int) -> Logic:
    row = ledger.row(LOGIC, logic_id)
    texts: dict[str, Any] = {name: ledger.text(row[f"{name}_id"]) for name in _TEXTS}
    # A redaction may have left the text unreadable.
    with suppress(msgspec.DecodeError):
        if described := ledger.text(row["materialization_id"]):
            texts["materialization"] = msgspec.json.decode(described, type=Materialization)
    return Logic(LogicOrigin(row["origin"]), **texts, **{name: row[name] for name in _FLAGS})


@dataclass(frozen=True)
class Plan:
    """How a dataset is built, and by which run. The fields are columns of a statement."""

    activity: str | None
    plan: str
    run: str | None
    outcome: RunOutcome | None
    reproducibility: Reproducibility
    uncaptured: list[str]
    engine: str | None
    engine_version: str | None


def plan_of(model: Model, logic: Logic, namespace: str) -> Plan:
    """Logic can show that it is not reproducible. That it is, only replay can show.

    A file's dialect names the engine only if the table is in such a database, as its ``namespace`` says.
    """
    ran_there = logic.origin is LogicOrigin.VIEW or (logic.dialect and namespace.startswith(logic.dialect))
    uncaptured = [factor for flag, factor in _UNCAPTURED.items() if getattr(logic, flag)]
    varies = logic.volatile or model.rendered_anew
    partly = Reproducibility.PARTIAL if uncaptured else Reproducibility.UNKNOWN
    return Plan(
        model.node.master.value if model.node.master else None,
        f"{logic.origin.name.lower()}:{logic.code_digest}:{logic.config_digest}".rstrip(":"),
        model.build,
        RunOutcome.COMPLETE if model.build else None,
        Reproducibility.NOT_REPRODUCIBLE if varies else partly,
        uncaptured,
        model.engine or (logic.dialect if ran_there else None),
        model.engine_version,
    )


def plan_columns(plans: Mapping[int, Plan], dataset_ids: pa.Array) -> dict[str, pa.Array]:
    """The plan of each of these datasets, as statement columns; null for one that has none."""
    places = pc.index_in(dataset_ids, pa.array(list(plans), U64))
    columns = {
        name: pa.array([getattr(plan, name) for plan in plans.values()], ELEMENTS[name].type).take(places)
        for name in (field.name for field in fields(Plan))
    }
    return columns | {"logic": columns["plan"]}
