"""Decode one event, and check all of it but its facets."""

import codecs
import json
import re
from typing import Final

import msgspec

from pipewhy_arrow.formats.openlineage import shapes
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.event_codes import DatasetRole, EventKind, Weakness
from pipewhy_arrow.schema.limits import EVENT_PAIRS

_EVENT: Final = msgspec.json.Decoder(shapes.Event)
_UUID: Final = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
STEPS: Final = {kind.value for kind in EventKind} - {EventKind.JOB.value, EventKind.DATASET.value}
_INPUT, _OUTPUT = DatasetRole.INPUT.value, DatasetRole.OUTPUT.value
_HINT: Final = "Correct the event, and send or import it again."


def decoded(data: bytes, weak: set[Weakness]) -> shapes.Event:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return _EVENT.decode(data)
    except msgspec.DecodeError:
        if b"NaN" not in data and b"Infinity" not in data:
            raise
    weak.add(Weakness.NOT_A_NUMBER)
    return _EVENT.decode(msgspec.json.encode(json.loads(data, parse_constant=lambda _: None)))


def datasets_of(event: shapes.Event) -> list[tuple[str, shapes.Dataset]]:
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


def step_of(event: shapes.Event, weak: set[Weakness]) -> tuple[str, str | None]:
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
