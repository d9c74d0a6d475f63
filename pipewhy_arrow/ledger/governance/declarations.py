"""Keep declarations as revisions, and find the artifacts that their subjects select."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.exchange.documents import issue
from pipewhy_arrow.ledger.governance.eraser import STAND_IN
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import name_pattern
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, DocumentKind
from pipewhy_arrow.schema.declare import U64, TableSpec
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import DeclaredIn
from pipewhy_arrow.schema.secrets import mask_message
from pipewhy_arrow.schema.tables.ledger_governance import NAMESPACES, OBLIGATIONS, OWNERS, PERIMETERS

Row = dict[str, Any]

_DOCUMENTS: Final = {
    PERIMETERS: DocumentKind.PERIMETER,
    NAMESPACES: DocumentKind.NAMESPACE,
    OBLIGATIONS: DocumentKind.OBLIGATIONS,
}
_RESERVED_PREFIXES: Final = frozenset(
    ("dcat", "dct", "dcterms", "openlineage", "owl", "pipewhy", "prov", "rdf", "rdfs", "xml", "xsd")
)
"""Those of the vocabularies that PipeWhy reads and writes."""
_PLACE: Final = ("declaration_id", "document_id", "position")


def revisions(ledger: Ledger, spec: TableSpec) -> dict[str, Row]:
    """The last revision of each name, withdrawn or not."""
    if not ledger.table(spec).num_rows:
        return {}
    return {row["name"]: row for row in plain_rows(ledger.read(spec))}


def in_force(ledger: Ledger, spec: TableSpec) -> dict[str, Row]:
    """The declarations that hold, in the order of their names."""
    return {name: row for name, row in sorted(revisions(ledger, spec).items()) if not row["withdrawn"]}


def plain_rows(batch: pa.RecordBatch) -> list[Row]:
    """Rows as ``Draft.add`` takes them, with times in microseconds."""
    fields = [f.with_type(pa.int64()) if pa.types.is_timestamp(f.type) else f for f in batch.schema]
    return list(batch.cast(pa.schema(fields)).to_pylist())


def revise(draft: Draft, spec: TableSpec, row: Mapping[str, Any], at_ns: int) -> None:
    """Add a revision, unless it says what the last one does."""
    # Stored IDs are compared, not texts, so that an erased text does not make a revision at each scan.
    trial = Draft(draft)
    (new,) = trial.add(spec, [{**row, "document_id": 0}]).tolist()
    names = trial.column(spec, "name_id")
    earlier = np.flatnonzero(names[:new] == names[new])
    if len(earlier) and _content(trial, spec, int(earlier[-1])) == _content(trial, spec, new):
        return
    if spec in _DOCUMENTS:
        issue(draft, _DOCUMENTS[spec], row["name"], {spec: [row]}, at_ns)
    else:
        draft.add(spec, [row])


def restate(draft: Draft, spec: TableSpec, rows: Sequence[Mapping[str, Any]], at_ns: int) -> None:
    """Make ``rows`` the config's declarations of one kind, and withdraw those that it no longer has."""
    held = in_force(draft, spec)
    for row in rows:
        stated = {**row, "declared_in": DeclaredIn.CONFIG, "withdrawn": False}
        if not stated.items() <= held.get(row["name"], {}).items():
            revise(draft, spec, stated, at_ns)
    kept = {draft.eraser(mask_message(row["name"])) for row in rows}
    for name, row in held.items():
        if row["declared_in"] == DeclaredIn.CONFIG and name not in kept:
            revise(draft, spec, row | {"withdrawn": True}, at_ns)


def check_prefixes(ledger: Ledger, names: Collection[str]) -> None:
    """Raise ``RuleError`` if one of these namespaces has a reserved prefix, or one that another has."""
    declared = in_force(ledger, NAMESPACES) if names else {}
    prefixes = {
        name: {each.casefold().rstrip(":_") for each in row["prefixes"]} for name, row in declared.items()
    }
    for name in sorted(prefixes.keys() & names):
        for prefix in sorted(prefixes[name]):
            owners = [repr(other) for other, own in prefixes.items() if prefix in own and other != name]
            if prefix in _RESERVED_PREFIXES or owners:
                taken = f"belongs to {owners[0]}" if owners else "is reserved"
                message = f"the namespace {name!r} cannot have the prefix {prefix!r}, which {taken}."
                raise RuleError("prefix", message, "Choose another prefix.")


def _content(ledger: Ledger, spec: TableSpec, row_id: int) -> Row:
    return {name: value for name, value in ledger.row(spec, row_id).items() if name not in _PLACE}


class Subjects:
    """Selects artifacts by name. A column or a partition goes with its dataset."""

    def __init__(self, ledger: Ledger) -> None:
        self.nodes = Nodes(ledger)
        parents = self.nodes.parent_ids
        self.top: Mask = parents == NULL_ID
        self.owners: Positions = np.where(self.top, np.arange(len(parents)), parents.astype(np.int64))

    @cached_property
    def _names(self) -> list[str]:
        return list(self.nodes.names(np.flatnonzero(self.top)).fill_null("").to_pylist())

    def select(self, subjects: Sequence[str]) -> Mask:
        """By artifact ID, all that any of the ``subjects`` selects."""
        chosen = np.full(len(self.top), "*" in subjects)
        if subjects and "*" not in subjects:
            matches = name_pattern(*subjects).match
            chosen[self.top] = [matches(name) is not None for name in self._names]
        return chosen.take(self.owners)

    def protected(self, subjects: Sequence[str]) -> Mask:
        """The same for a classification or an obligation, which a new name must not shake off.

        It covers a dataset under all its names. Any glob covers a dataset whose name was redacted, since
        nothing says any longer whether it matched.
        """
        chosen = self.select(subjects)
        if any(not set(subject).isdisjoint("*?[") for subject in subjects):
            chosen[self.top] |= np.array([bool(STAND_IN.search(name)) for name in self._names], np.bool_)
        canonical = canonical_ids(self.nodes.ledger).take(self.owners)
        return np.isin(canonical, canonical[chosen])


def keep_owners(draft: Draft, owners: Mapping[int, str], described: Collection[int] = ()) -> None:
    """Add a row for each dataset whose owner is new or changed, or gone if it is among the ``described``."""
    table = draft.table(OWNERS)
    before = dict(zip(table["artifact_id"].to_pylist(), table["owner_id"].to_pylist(), strict=True))
    now = dict(zip(owners, draft.intern(list(owners.values())).tolist(), strict=True))
    changed = sorted(id_ for id_ in {*described, *now} if before.get(id_) != now.get(id_))
    draft.append(OWNERS, len(changed), artifact_id=changed, owner_id=pa.array(map(now.get, changed), U64))
