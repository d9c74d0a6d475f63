"""Read facets. Producers repeat most of theirs in every event, so each is read once, by its bytes.

- ``symlinks`` makes the names one node, but a ``LOCATION`` that several tables claim in one import joins
  nothing. A ``RENAME`` in ``lifecycleStateChange`` joins the old name to the new one.
- ``ownership`` gives a dataset's owners. A job's owners are the agents of its assertions.
- The facets that describe a run, such as ``sql`` and ``version``, come from the newest event that has them.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final, Literal

import msgspec

from pipewhy_arrow.formats.openlineage import mappings, shapes
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import ActivityKind, Weakness
from pipewhy_arrow.schema.secrets import mask_json, mask_text, may_hold_secret
from pipewhy_arrow.schema.times import as_microseconds

Holder = Literal["run", "job", "dataset"]
_Weak = set[Weakness]
_Values = dict[str, Any]
_Reader = Callable[[Any, _Weak], _Values]


@dataclass(frozen=True, slots=True)
class Facets:
    """What some facets say, by element; which of them are kept whole; and their weaknesses."""

    values: Mapping[str, Any]
    feeds: tuple[mappings.Feed, ...]
    kept: tuple[int, ...]
    weak: frozenset[Weakness]


_NOTHING: Final = Facets({}, (), (), frozenset())
_GROUP: Final = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)
_SIGNED: Final = msgspec.json.Decoder(shapes.Signed | None)


def moment(written: Any, weak: _Weak) -> int | None:
    """Microseconds since the epoch. A time with no offset is unknown, never UTC."""
    try:
        return as_microseconds("time", written)
    except RuleError as error:
        weak.add(Weakness.NO_OFFSET if error.message.endswith("no zone offset.") else Weakness.BAD_TIME)
        return None


def public(text: str | None, weak: _Weak) -> str | None:
    """Text without its secrets; None if it is empty."""
    if not text:
        return None
    if (clean := mask_text(text)) != text:
        weak.add(Weakness.SECRET_DROPPED)
    return clean


class FacetReader:
    """``kept`` numbers the (name, JSON) of each facet that is to be stored whole."""

    def __init__(self) -> None:
        self.kept: dict[tuple[str, str], int] = {}
        self._groups: dict[tuple[Holder, bytes], Facets] = {}
        self._single: dict[tuple[Holder, str, bytes], Facets] = {}

    def read(self, holder: Holder, data: bytes) -> Facets:
        """Read a ``facets`` object. What has the wrong shape is a weakness, never an error."""
        if not data:
            return _NOTHING
        # A run's facets seldom repeat as a group, so the group is not worth caching.
        if holder == "run":
            return self._group(holder, data)
        if (found := self._groups.get((holder, data))) is None:
            found = self._groups[holder, data] = self._group(holder, data)
        return found

    def forget(self) -> None:
        """Read every facet anew, because some were taken out of ``kept``."""
        self._groups.clear()
        self._single.clear()

    def _group(self, holder: Holder, data: bytes) -> Facets:
        try:
            group = _GROUP.decode(data) or {}
        except msgspec.ValidationError:
            return Facets({}, (), (), frozenset([Weakness.BAD_FACET]))
        values: _Values = {}
        feeds, kept, weak = _NOTHING.feeds, _NOTHING.kept, _NOTHING.weak
        # In the order of their names, since an event is the same however its keys are ordered.
        for name in sorted(group):
            key = holder, name, bytes(group[name])
            if (one := self._single.get(key)) is None:
                one = self._single[key] = self._facet(*key)
            kept += one.kept
            if one.values:
                values.update(one.values)
            if one.feeds:
                feeds += one.feeds
            if one.weak:
                weak |= one.weak
        return Facets(values, feeds, kept, weak)

    def _facet(self, holder: Holder, name: str, data: bytes) -> Facets:
        weak: _Weak = set()
        values: _Values = {}
        keep = name not in _HELD_ELSEWHERE
        try:
            signed = _SIGNED.decode(data)
            if signed is None:
                return _NOTHING
            if not (signed.producer and signed.schema):
                weak.add(Weakness.UNSIGNED_FACET)
            if (known := _KNOWN.get((holder, name))) and not signed.deleted:
                values = known[1](known[0].decode(data), weak)
            else:
                keep = True
        except msgspec.ValidationError:
            weak.add(Weakness.BAD_FACET)
            keep = True
        kept = (self.kept.setdefault((name, _content(name, data, weak)), len(self.kept)),) if keep else ()
        return Facets(values, values.pop("feeds", ()), kept, frozenset(weak) if weak else _NOTHING.weak)


def _content(name: str, data: bytes, weak: _Weak) -> str:
    text = msgspec.json.format(data, indent=-1).decode()
    if not may_hold_secret(name + text):
        return text
    given = {name: json.loads(text)}
    if (clean := mask_json(given)) != given:
        weak.add(Weakness.SECRET_DROPPED)
    text = json.dumps(clean.popitem()[1], ensure_ascii=False, separators=(",", ":"))
    # Half of a surrogate pair, as Java leaves when it cuts a text short, stays an escape.
    return text.encode(errors="backslashreplace").decode()


def _parent(facet: shapes.Parent, weak: _Weak) -> _Values:
    return {"parent_run": str(facet.run.run_id)} if facet.run.run_id else {}


def _old_parent(facet: shapes.Parent, weak: _Weak) -> _Values:
    weak.add(Weakness.OLD_PARENT)
    return _parent(facet, weak)


def _nominal_time(facet: shapes.NominalTime, weak: _Weak) -> _Values:
    start = moment(facet.nominal_start_time, weak)
    end = moment(facet.nominal_end_time, weak) if facet.nominal_end_time else None
    if start is not None and end is not None and end < start:
        weak.add(Weakness.BAD_TIME)
        return {}
    return {"nominal_start": start, "nominal_end": end}


def _engine(facet: shapes.Engine, weak: _Weak) -> _Values:
    return {"engine": facet.name, "engine_version": facet.version}


def _job_type(facet: shapes.JobType, weak: _Weak) -> _Values:
    kind = facet.processing_type
    return {"activity_kind": kind} if kind in (ActivityKind.BATCH, ActivityKind.STREAMING) else {}


def _code_location(facet: shapes.CodeLocation, weak: _Weak) -> _Values:
    return {"plan": "@".join(filter(None, [public(facet.url, weak), facet.version])) or None}


def _owners(facet: shapes.Ownership, weak: _Weak) -> _Values:
    return {"owners": tuple(owner.name for owner in facet.owners or () if owner.name)}


def _symlinks(facet: shapes.Symlinks, weak: _Weak) -> _Values:
    links = [(mappings.name_of(link, weak), link.type == "LOCATION") for link in facet.identifiers or ()]
    return {"symlinks": tuple((name, is_location) for name, is_location in links if name and name[0])}


def _lifecycle(facet: shapes.Lifecycle, weak: _Weak) -> _Values:
    if facet.lifecycle_state_change.upper() != "RENAME" or facet.previous_identifier is None:
        return {}
    return {"renamed_from": mappings.name_of(facet.previous_identifier, weak)}


_READERS: Final[dict[tuple[Holder, str], tuple[type, _Reader]]] = {
    ("run", "parent"): (shapes.Parent, _parent),
    ("run", "parentRun"): (shapes.Parent, _old_parent),
    ("run", "nominalTime"): (shapes.NominalTime, _nominal_time),
    ("run", "processing_engine"): (shapes.Engine, _engine),
    ("job", "sql"): (shapes.Sql, lambda facet, weak: {"logic": public(facet.query, weak)}),
    ("job", "jobType"): (shapes.JobType, _job_type),
    ("job", "sourceCodeLocation"): (shapes.CodeLocation, _code_location),
    ("job", "ownership"): (shapes.Ownership, _owners),
    ("job", "lineage"): (
        shapes.JobLineage,
        lambda facet, weak: {"feeds": mappings.job_feeds(facet, weak), "explicit": True},
    ),
    ("dataset", "ownership"): (shapes.Ownership, _owners),
    ("dataset", "version"): (shapes.Version, lambda facet, _: {"version": str(facet.dataset_version)}),
    ("dataset", "symlinks"): (shapes.Symlinks, _symlinks),
    ("dataset", "lifecycleStateChange"): (shapes.Lifecycle, _lifecycle),
    ("dataset", "lineage"): (
        shapes.Entry,
        lambda facet, weak: {"feeds": (mappings.dataset_feed(facet, weak),)},
    ),
    ("dataset", "columnLineage"): (
        shapes.ColumnLineage,
        lambda facet, weak: {"feeds": (mappings.column_feed(facet, weak),)},
    ),
}
_KNOWN: Final[dict[tuple[Holder, str], tuple[msgspec.json.Decoder[Any], _Reader]]] = {
    key: (msgspec.json.Decoder(shape), read) for key, (shape, read) in _READERS.items()
}
INTERPRETED: Final = frozenset(name for _, name in _READERS)
"""The facets that PipeWhy reads. An export says what they said in its own way, and passes on the others."""
_HELD_ELSEWHERE: Final = frozenset(["parent", "parentRun", "sql", "version", "columnLineage"])
"""The ledger's own columns hold what these say, and they are large or differ with every run."""
