"""The parts of events and facets that are read, typed as loosely as producers need."""

import codecs
import json
import re
from typing import Any, Final

import msgspec
from msgspec import Raw, Struct

from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.ledger_codes import DatasetRole, EventKind, Weakness
from pipewhy_arrow.schema.limits import EVENT_PAIRS

_UUID: Final = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
STEPS: Final = {kind.value for kind in EventKind} - {EventKind.JOB.value, EventKind.DATASET.value}
_INPUT, _OUTPUT = DatasetRole.INPUT.value, DatasetRole.OUTPUT.value
_HINT: Final = "Correct the event, and send or import it again."


class Shape(Struct, rename="camel", gc=False):
    """Keys that are not declared are passed over."""


class Named(Shape):
    namespace: str | None = None
    name: str | None = None


class Dataset(Named):
    facets: Raw = Raw()
    input_facets: Raw = Raw()
    output_facets: Raw = Raw()


class Job(Named):
    facets: Raw = Raw()


class Run(Shape):
    run_id: str | int | None = None
    facets: Raw = Raw()


class Event(Struct, gc=False, rename={"time": "eventTime", "type": "eventType", "schema": "schemaURL"}):
    time: Any = None
    type: str | None = None
    producer: str | None = None
    schema: str | None = None
    run: Run | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: list[Dataset] | None = None
    outputs: list[Dataset] | None = None


class Signed(
    Struct, gc=False, rename={"producer": "_producer", "schema": "_schemaURL", "deleted": "_deleted"}
):
    producer: Any = None
    schema: Any = None
    deleted: Any = None


class Parent(Shape):
    run: Run


class NominalTime(Shape):
    nominal_start_time: Any
    nominal_end_time: Any = None


class Engine(Shape):
    name: str | None = None
    version: str | None = None


class Sql(Shape):
    query: str


class JobType(Shape):
    processing_type: str | None = None


class CodeLocation(Shape):
    url: str | None = None
    version: str | None = None


class Ownership(Shape):
    owners: list[Named] | None = None


class Version(Shape):
    dataset_version: str | int


class Symlink(Named):
    type: str | None = None


class Symlinks(Shape):
    identifiers: list[Symlink] | None = None


class Lifecycle(Shape):
    lifecycle_state_change: str
    previous_identifier: Named | None = None


class Transformation(Shape):
    type: str | None = None
    subtype: str | None = None
    description: str | None = None
    masking: bool | None = None


class Input(Named):
    type: str | None = None
    field: str | None = None
    transformations: list[Transformation] | None = None


class Field(Shape):
    """``inputs`` is the ``lineage`` facet's word for ``inputFields``."""

    input_fields: list[Input] | None = None
    inputs: list[Input] | None = None
    transformation_type: str | None = None
    transformation_description: str | None = None


class ColumnLineage(Shape):
    fields: dict[str, Field] | None = None
    dataset: list[Input] | None = None


class Entry(Named):
    """A target of a job's ``lineage`` facet, or a dataset's own such facet."""

    type: str | None = None
    inputs: list[Input] | None = None
    fields: dict[str, Field] | None = None


class JobLineage(Shape):
    entries: list[Entry]


_EVENT: Final = msgspec.json.Decoder(Event)


def decoded(data: bytes, weak: set[Weakness]) -> Event:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return _EVENT.decode(data)
    except msgspec.DecodeError:
        if b"NaN" not in data and b"Infinity" not in data:
            raise
    weak.add(Weakness.NOT_A_NUMBER)
    return _EVENT.decode(msgspec.json.encode(json.loads(data, parse_constant=lambda _: None)))


def datasets_of(event: Event) -> list[tuple[str, Dataset]]:
    """Each dataset with its role, once the event is known to be about something."""
    if event.job is None and event.dataset is None:
        raise FormatError("The event has neither a job nor a dataset.", _HINT)
    if event.job and not (event.job.name or "").strip():
        raise FormatError("The event's job has no name.", _HINT)
    inputs, outputs = event.inputs or (), event.outputs or ()
    EVENT_PAIRS.check(len(inputs) * len(outputs), "The event")
    found = [(_INPUT, one) for one in inputs] + [(_OUTPUT, one) for one in outputs]
    if event.dataset:
        found.append((DatasetRole.SUBJECT.value, event.dataset))
    for role, dataset in found:
        if not dataset.name or dataset.name.isspace():
            raise FormatError(f"The event's {role.lower()} has no name.", _HINT)
    return found


def step_of(event: Event, weak: set[Weakness]) -> tuple[str, str | None]:
    """The event's kind and its run."""
    if event.run is None and not (event.job and event.type):
        return (EventKind.JOB if event.job else EventKind.DATASET).value, None
    run_id = str(event.run.run_id) if event.run and event.run.run_id else None
    if not (run_id and _UUID.fullmatch(run_id)):
        weak.add(Weakness.BAD_RUN_ID)
    if (kind := (event.type or "").upper()) in STEPS:
        return kind, run_id
    weak.add(Weakness.BAD_EVENT_TYPE)
    return EventKind.OTHER.value, run_id


def explained(error: Exception) -> FormatError:
    if isinstance(error, FormatError):
        return error
    if isinstance(error, RecursionError):
        return FormatError("The event is nested too deeply.", _HINT)
    if isinstance(error, UnicodeError):
        return FormatError("The event is not valid UTF-8.", "Save it as UTF-8.")
    fault = "has the wrong shape" if isinstance(error, msgspec.ValidationError) else "is not JSON"
    return FormatError(f"The event {fault}: {error}.", _HINT)
