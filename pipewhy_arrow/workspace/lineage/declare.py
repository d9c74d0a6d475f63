"""``pipewhy lineage declare``: list the declarations, or make or withdraw one outside the config."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.config.check import to_declaration
from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.history.declarations import declared_row
from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.ledger.governance.declarations import check_prefixes, in_force, revise
from pipewhy_arrow.ledger.governance.in_force import unused_subjects
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import DeclaredIn
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger_governance import DECLARATIONS
from pipewhy_arrow.schema.tables.lineage_commands import DECLARED
from pipewhy_arrow.schema.times import EPOCH

Settings = Mapping[str, str | Sequence[str]]

_NO_SETTINGS: Final = ("declaration_id", "document_id", "position", "withdrawn", *DECLARED.schema.names)
_NOT_ENFORCED: Final = Limitation(
    LimitationCode.NOT_ENFORCED, "Roles are taken on trust, and no access is enforced."
)


def declare(root: Path, kind: str | None, name: str | None, settings: Settings, withdraw: bool) -> Answer:
    """A declaration replaces the whole of any earlier one with its kind and name."""
    if kind is not None and kind not in DECLARATIONS:
        raise RuleError("vocabulary", f"kind cannot be {kind!r}.", f"It can be {', '.join(DECLARATIONS)}.")
    if kind is None or name is None:
        if name or settings or withdraw:
            raise InvalidInputError("A declaration needs a kind and a name.", "Give both, or none to list.")
        return _listing(read_ledger(root).ledger, list(DECLARATIONS) if kind is None else [kind])
    if withdraw and settings:
        raise InvalidInputError("A withdrawal takes no settings.", "Give only the kind and the name.")

    spec = DECLARATIONS[kind]
    with edit_ledger(root) as opened:
        held = in_force(opened.ledger, spec).get(name)
        if held and held["declared_in"] == DeclaredIn.CONFIG:
            raise RuleError("declaration", f"the {kind} {name!r} is in {CONFIG_NAME}.", "Change it there.")
        if withdraw and not held:
            raise NotFoundError(f"No {kind} is named {name!r}.", "List them with `pipewhy lineage declare`.")
        row = (
            held
            if held and withdraw
            else declared_row(spec, to_declaration(kind, {**settings, "name": name}))
        )
        stated = {"declared_in": DeclaredIn.COMMAND, "withdrawn": withdraw}
        revise(opened.ledger, spec, row | stated, opened.now_ns)
        check_prefixes(opened.ledger, [name] if kind == "namespace" else [])
    return _listing(opened.ledger, [kind])


def _listing(ledger: Ledger, kinds: Sequence[str]) -> Answer:
    rows = [
        {"subjects": [], **row, "kind": kind, "settings": _settings(row)}
        for kind in kinds
        for row in in_force(ledger, DECLARATIONS[kind]).values()
    ]
    return Answer(DECLARED.from_rows(rows, {}, [*unused_subjects(ledger), _NOT_ENFORCED]))


def _settings(row: Mapping[str, Any]) -> list[str]:
    shown = {key: value for key, value in row.items() if key not in _NO_SETTINGS and value}
    if "until" in shown:
        shown["until"] = (EPOCH + timedelta(microseconds=shown["until"])).isoformat()
    if seconds := shown.pop("retention_seconds", None):
        shown["retention"] = f"{seconds}s" if seconds % 86_400 else f"{seconds // 86_400}d"
    return [
        f"{key}={item}"
        for key, value in shown.items()
        for item in (value if isinstance(value, list) else [value])
    ]
