"""Read run, job and dataset events into rows, with each repeated part held once."""

from dataclasses import dataclass, replace
from typing import Any, Final

import msgspec

from pipewhy_arrow.formats.openlineage import shapes
from pipewhy_arrow.formats.openlineage.facets import FacetReader, Facets, moment, public
from pipewhy_arrow.formats.openlineage.mappings import FOLD_ABOVE, ColumnInput, Feed, Name, name_of
from pipewhy_arrow.formats.openlineage.shapes import STEPS, datasets_of, decoded, explained, step_of
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.ledger_codes import DatasetRole, Weakness
from pipewhy_arrow.schema.limits import EVENT

UNNAMED_PRODUCER: Final = "unknown OpenLineage producer"

REASONS: Final = {
    Weakness.NO_OFFSET: "A time has no zone offset, so it is kept as unknown.",
    Weakness.BAD_TIME: "A time is missing, unreadable or out of order, so it is kept as unknown.",
    Weakness.NO_PRODUCER: "There is no producer.",
    Weakness.NO_SCHEMA_URL: "There is no schemaURL.",
    Weakness.BAD_EVENT_TYPE: "The eventType is missing or unknown, so the event does not end its run.",
    Weakness.BAD_RUN_ID: "The runId is missing or is no UUID.",
    Weakness.NO_NAMESPACE: "A dataset or a job has no namespace.",
    Weakness.OLD_PARENT: "The parent facet is named parentRun.",
    Weakness.UNSIGNED_FACET: "A facet has no _producer or no _schemaURL.",
    Weakness.BAD_FACET: "A facet, or a part of one, has the wrong shape and was not interpreted.",
    Weakness.NOT_A_NUMBER: "NaN or Infinity is not JSON, and was read as null.",
    Weakness.FOLDED: f"Over {FOLD_ABOVE:,} indirect inputs are on every column, so are kept dataset-wide.",
    Weakness.SECRET_DROPPED: "What looked like a secret was dropped.",
}

_UNSIGNED: Final = (Weakness.NO_PRODUCER, Weakness.NO_SCHEMA_URL)


@dataclass(frozen=True, slots=True)
class Mention:
    """A row of ``ledger_event_datasets``. Its facets are numbers in ``FacetReader.kept``."""

    role: str
    namespace: str | None
    name: str
    version: str | None = None
    owners: tuple[str, ...] = ()
    source_namespace: str | None = None
    source_name: str | None = None
    facet_ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Event:
    """A row of ``ledger_events``. Its datasets are numbers in ``EventReader.mentions``."""

    kind: str
    event_at: int | None
    written_time: str | None
    producer: str
    producer_schema: str | None
    run: str | None
    parent_run: str | None
    nominal_start: int | None
    nominal_end: int | None
    engine: str | None
    engine_version: str | None
    activity: str | None
    activity_kind: str | None
    logic: str | None
    plan: str | None
    agents: tuple[str, ...]
    explicit: bool
    mention_ids: tuple[int, ...]
    facet_ids: tuple[int, ...]
    weaknesses: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Part:
    """A dataset of an event, or its job's lineage. Each mapping is a target and its columns' inputs."""

    mention_ids: tuple[int, ...]
    mappings: tuple[tuple[Name, tuple[ColumnInput, ...]], ...]
    weak: frozenset[Weakness]


class EventReader:
    """Collects the events of one import.

    ``mappings`` has each column mapping once for each job that states it: its target, its inputs, and
    the first such event. ``symlinks`` are (dataset, other name, whether that is a location), and
    ``renames`` are (old, new).
    """

    def __init__(self) -> None:
        self.facets = FacetReader()
        self.events: list[Event] = []
        self.mentions: list[Mention] = []
        self.mappings: dict[object, tuple[Name, tuple[ColumnInput, ...], int]] = {}
        self.symlinks: dict[tuple[Name, Name, bool], None] = {}
        self.renames: dict[tuple[Name, Name], None] = {}
        self._parts: dict[object, _Part] = {}
        self._senders: dict[object, tuple[str, str | None, set[Weakness]]] = {}

    def add(self, data: bytes) -> Event:
        """Take one event. Raises ``FormatError`` for a bad one, of which nothing is then kept."""
        EVENT.check(len(data), "The event")
        sizes = self._sizes()
        try:
            return self._add(data)
        except (FormatError, msgspec.DecodeError, ValueError, RecursionError) as error:
            if sizes != self._sizes():
                self._forget(sizes)
            raise explained(error) from None

    def _sizes(self) -> tuple[int, int, int, int]:
        return len(self.mentions), len(self.facets.kept), len(self.symlinks), len(self.renames)

    def _forget(self, sizes: tuple[int, ...]) -> None:
        del self.mentions[sizes[0] :]
        collected: list[dict[Any, Any]] = [self.facets.kept, self.symlinks, self.renames]
        for found, size in zip(collected, sizes[1:], strict=True):
            while len(found) > size:
                found.popitem()
        self._parts.clear()
        self.facets.forget()

    def _add(self, data: bytes) -> Event:
        weak: set[Weakness] = set()
        event = decoded(data, weak)
        datasets = datasets_of(event)
        job = self.facets.read("job", bytes(event.job.facets) if event.job else b"")
        run = self.facets.read("run", bytes(event.run.facets) if event.run else b"")
        parts = [self._dataset(role, dataset) for role, dataset in datasets]
        if job.feeds:
            parts.append(self._job_lineage(job))
        producer, schema, unsigned = self._sender(event)
        kind, run_id = step_of(event, weak)
        event_at = moment(event.time, weak)
        job_name = event.job and name_of(event.job, weak)
        activity = "/".join(filter(None, job_name)) if job_name else None
        weak.update(job.weak, run.weak, unsigned)

        mention_ids: tuple[int, ...] = ()
        for part in parts:
            mention_ids += part.mention_ids
            weak |= part.weak
            for target, columns in part.mappings:
                # Equal bytes give one object, so id() is a key. The entry keeps that object alive.
                key = target, id(columns), activity, producer, kind in STEPS
                self.mappings.setdefault(key, (target, columns, len(self.events)))
        of_run, of_job = run.values.get, job.values.get
        row = Event(
            kind,
            event_at,
            event.time if event_at is None and isinstance(event.time, str) else None,
            producer,
            schema,
            run_id,
            of_run("parent_run"),
            of_run("nominal_start"),
            of_run("nominal_end"),
            of_run("engine"),
            of_run("engine_version"),
            activity,
            of_job("activity_kind"),
            of_job("logic"),
            of_job("plan"),
            of_job("owners", ()),
            of_job("explicit", False),
            mention_ids,
            run.kept + job.kept,
            tuple(sorted(weak)),
        )
        self.events.append(row)
        return row

    def _sender(self, event: shapes.Event) -> tuple[str, str | None, set[Weakness]]:
        key = event.producer, event.schema
        if key not in self._senders:
            weak = {code for code, given in zip(_UNSIGNED, key, strict=True) if not given}
            producer = public(event.producer, weak) or UNNAMED_PRODUCER
            self._senders[key] = producer, public(event.schema, weak), weak
        return self._senders[key]

    def _dataset(self, role: str, dataset: shapes.Dataset) -> _Part:
        own, of_run = bytes(dataset.facets), bytes(dataset.input_facets or dataset.output_facets)
        key = role, dataset.namespace, dataset.name, own
        if (part := self._parts.get(key)) is None:
            part = self._parts[key] = self._described(role, dataset, self.facets.read("dataset", own))
        measured = self.facets.read("dataset", of_run)
        if not (measured.kept or measured.weak):
            return part
        # Row counts and the like differ with every run, while the rest of a dataset seldom does.
        plain = self.mentions[part.mention_ids[0]]
        self.mentions.append(replace(plain, facet_ids=plain.facet_ids + measured.kept))
        return _Part(
            (len(self.mentions) - 1, *part.mention_ids[1:]), part.mappings, part.weak | measured.weak
        )

    def _described(self, role: str, dataset: shapes.Dataset, facets: Facets) -> _Part:
        weak, said = set(facets.weak), facets.values.get
        name = name_of(dataset, weak)
        assert name is not None
        for other, is_location in said("symlinks", ()):
            self.symlinks[name, other, is_location] = None
        if old := said("renamed_from"):
            self.renames[old, name] = None
        mention = Mention(role, *name, said("version"), said("owners", ()), facet_ids=facets.kept)
        # On an input, these facets tell how it was made by some other job.
        feeds = () if role == DatasetRole.INPUT else facets.feeds
        return self._part([mention], [(name, feed) for feed in feeds], weak)

    def _job_lineage(self, job: Facets) -> _Part:
        if id(job) not in self._parts:
            self._parts[id(job)] = self._part([], [(f.target, f) for f in job.feeds if f.target], set())
        return self._parts[id(job)]

    def _part(self, mentions: list[Mention], feeds: list[tuple[Name, Feed]], weak: set[Weakness]) -> _Part:
        for target, feed in feeds:
            if feed.sources is not None:
                sources = feed.sources or [(None, None)]
                mentions += [Mention(DatasetRole.FED.value, *target, None, (), *one) for one in sources]
        ids = tuple(range(len(self.mentions), len(self.mentions) + len(mentions)))
        self.mentions += mentions
        return _Part(ids, tuple((target, f.columns) for target, f in feeds if f.columns), frozenset(weak))
