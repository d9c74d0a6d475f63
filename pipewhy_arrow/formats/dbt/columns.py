"""Column lineage from a manifest's compiled SQL, read against the columns in catalog.json."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipewhy_arrow.ledger.payload import Model, Payload, Reference
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import ColumnLineage
from pipewhy_arrow.schema.codes import NodeKind


class ModelColumns(NamedTuple):
    """A model's ``lineage``, which numbers the columns of its ``inputs`` in a row."""

    node: Reference
    inputs: Sequence[Reference]
    lineage: ColumnLineage


def table_columns(payload: Payload, catalog: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """The catalog's columns by table name, so that a seed and a source on one table share them."""
    nodes = (model.node for model in payload.models if model.node.kind is NodeKind.DATASET)
    return {n.name: catalog[n.master.value] for n in nodes if n.master and n.master.value in catalog}


def read_columns(
    payload: Payload, columns: Mapping[str, Sequence[str]], parser: Parser
) -> Iterator[ModelColumns]:
    """One for each model that has a table and inputs. What cannot be followed has a ``problem``."""
    parents: dict[Reference, list[Reference]] = defaultdict(list)
    for edge in payload.dependencies:
        parents[edge.target].append(edge.source)
    for model in payload.models:
        if model.node.kind is NodeKind.DATASET and (inputs := _tables_above(model.node, parents)):
            yield ModelColumns(model.node, inputs, _lineage(model, inputs, columns, parser))


def _tables_above(node: Reference, parents: Mapping[Reference, Sequence[Reference]]) -> list[Reference]:
    """dbt pastes an ephemeral model into the SQL that reads it, so its inputs count in its place."""
    pending, seen = list(parents.get(node, ())), {node}
    tables: dict[str, Reference] = {}
    while pending:
        if (parent := pending.pop()) not in seen:
            seen.add(parent)
            if parent.kind is NodeKind.DATASET:
                tables.setdefault(parent.name, parent)
            else:
                pending += parents.get(parent, ())
    return [tables[name] for name in sorted(tables) if name != node.name]


def _lineage(
    model: Model, inputs: Sequence[Reference], columns: Mapping[str, Sequence[str]], parser: Parser
) -> ColumnLineage:
    if model.logic is None or model.logic.sql is None:
        return ColumnLineage(problem="was not compiled")
    if model.hooked:
        return ColumnLineage(problem="is followed by a hook that may change the table")
    if not all(columns.get(table.name) for table in (model.node, *inputs)):
        return ColumnLineage(problem="builds or reads a table that the catalog lacks")
    schemas = {table.name: columns[table.name] for table in inputs}
    found = parser.columns(model.logic, model.node.name, columns[model.node.name], schemas)
    if not found.problem and len(found.tables) < len(inputs):
        return ColumnLineage(problem="does not show all its inputs")
    return found
