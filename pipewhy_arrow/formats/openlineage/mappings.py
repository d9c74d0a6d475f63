"""What feeds what, by the ``columnLineage`` and ``lineage`` facets.

A ``lineage`` facet replaces the product of inputs and outputs: for the whole run if it is a job's, and for
one dataset if it is that dataset's. Links between jobs make no edge.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

from pipewhy_arrow.formats.openlineage import shapes
from pipewhy_arrow.schema.codes import DependencyMode
from pipewhy_arrow.schema.ledger_codes import Known, Subtype, Weakness
from pipewhy_arrow.schema.secrets import mask_name, mask_text

FOLD_ABOVE: Final = 1000
"""Indirect inputs that every column repeats become inputs of the dataset, above this many edges."""

Name = tuple[str | None, str]
"""A dataset's namespace and name."""

_DIRECT, _INDIRECT = DependencyMode.DIRECT.name, DependencyMode.INDIRECT.name
_SUBTYPES: Final = frozenset(Subtype)
_MASKING: Final = {True: Known.YES.value, False: Known.NO.value, None: None}


@dataclass(frozen=True, slots=True)
class ColumnInput:
    """One use of a column. With no ``target_column``, it decides the rows of the whole target."""

    source: Name
    source_column: str
    target_column: str | None
    mode: str
    subtype: str | None
    masking: str | None
    logic: str | None


@dataclass(frozen=True, slots=True)
class Feed:
    """The inputs of one target; None is the dataset that carries the facet.

    ``sources`` is None where the facet speaks only of columns.
    """

    target: Name | None
    sources: tuple[Name, ...] | None
    columns: tuple[ColumnInput, ...]


def name_of(named: shapes.Named, weak: set[Weakness]) -> Name | None:
    """None if there is no name. What is amiss is added to ``weak``."""
    if not named.name or named.name.isspace():
        return None
    given = named.namespace if named.namespace and not named.namespace.isspace() else None
    public = given and mask_name(given), mask_name(named.name)
    if given is None:
        weak.add(Weakness.NO_NAMESPACE)
    if public != (given, named.name):
        weak.add(Weakness.SECRET_DROPPED)
    return public


def column_feed(facet: shapes.ColumnLineage, weak: set[Weakness]) -> Feed:
    return Feed(None, None, _columns(facet.fields or {}, facet.dataset or [], weak))


def dataset_feed(entry: shapes.Entry, weak: set[Weakness]) -> Feed:
    return _feed(None, entry, {}, weak)


def job_feeds(facet: shapes.JobLineage, weak: set[Weakness]) -> tuple[Feed, ...]:
    """A job that feeds a dataset stands for the inputs that the same facet gives that job."""
    jobs: dict[tuple[str | None, str | None], list[shapes.Input]] = defaultdict(list)
    for entry in facet.entries:
        if entry.type == "JOB":
            jobs[entry.namespace, entry.name] += entry.inputs or []
    targets = [(name_of(entry, weak), entry) for entry in facet.entries if entry.type != "JOB"]
    if not all(target for target, _ in targets):
        weak.add(Weakness.BAD_FACET)
    return tuple(_feed(target, entry, jobs, weak) for target, entry in targets if target)


def _feed(
    target: Name | None,
    entry: shapes.Entry,
    jobs: dict[tuple[str | None, str | None], list[shapes.Input]],
    weak: set[Weakness],
) -> Feed:
    inputs, seen = list(entry.inputs or []), set()
    for source in inputs:
        if source.type == "JOB" and (job := (source.namespace, source.name)) not in seen:
            seen.add(job)
            inputs += jobs.get(job, [])
    names = [name_of(source, weak) for source in inputs if source.type != "JOB"]
    if not all(names):
        weak.add(Weakness.BAD_FACET)
    columns = _columns(entry.fields or {}, [source for source in inputs if source.field], weak)
    if entry.inputs is None:
        if not columns:
            return Feed(target, None, ())
        names = [column.source for column in columns]
    return Feed(target, tuple(dict.fromkeys(filter(None, names))), columns)


def _columns(
    fields: dict[str, shapes.Field], wide: Sequence[shapes.Input], weak: set[Weakness]
) -> tuple[ColumnInput, ...]:
    uses = [use for source in wide for use in _uses(source, None, shapes.Field(), weak)]
    for column, field in fields.items():
        if not column.strip():
            weak.add(Weakness.BAD_FACET)
            continue
        for source in field.input_fields or field.inputs or ():
            uses += _uses(source, column, field, weak)
    return tuple(dict.fromkeys(_folded(uses, len(fields), weak) if len(uses) > FOLD_ABOVE else uses))


def _uses(
    source: shapes.Input, column: str | None, field: shapes.Field, weak: set[Weakness]
) -> Iterator[ColumnInput]:
    if source.type == "JOB" or (source.type and source.field is None):
        return
    name = name_of(source, weak)
    if name is None or not source.field or source.field.isspace():
        weak.add(Weakness.BAD_FACET)
        return
    for step in source.transformations or [_older_form(field)]:
        mode, subtype = (step.type or "").upper(), (step.subtype or "").upper()
        logic = mask_text(step.description) if step.description else None
        if logic and logic != step.description:
            weak.add(Weakness.SECRET_DROPPED)
        yield ColumnInput(
            name,
            source.field,
            column,
            _INDIRECT if mode == _INDIRECT or column is None else _DIRECT,
            subtype if subtype in _SUBTYPES else None,
            _MASKING[step.masking],
            logic,
        )


def _older_form(field: shapes.Field) -> shapes.Transformation:
    """Early versions of the facet describe the output column, and not each of its inputs."""
    kind = field.transformation_type
    return shapes.Transformation(kind, kind, field.transformation_description, kind == "MASKED" or None)


def _folded(uses: list[ColumnInput], width: int, weak: set[Weakness]) -> list[ColumnInput]:
    """An indirect input that every one of ``width`` columns has becomes one input of the dataset."""
    wide = {use: replace(use, target_column=None) for use in uses if use.mode == _INDIRECT}
    targets: dict[ColumnInput, set[str]] = defaultdict(set)
    for use, of_dataset in wide.items():
        if use.target_column:
            targets[of_dataset].add(use.target_column)
    common = {key for key, columns in targets.items() if len(columns) == width}
    if width < 2 or len(common) * width <= FOLD_ABOVE:
        return uses
    weak.add(Weakness.FOLDED)
    return [wide[use] if wide.get(use) in common else use for use in uses]
