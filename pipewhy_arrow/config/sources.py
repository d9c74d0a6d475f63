"""Open the sources that the config names, each with the options that its reader takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Final, Protocol

from pipewhy_arrow.config.sections import CONFIG_NAME, SourceSection
from pipewhy_arrow.config.variables import conceal, expand
from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.schema.secrets import mask_uri
from pipewhy_arrow.sources.dataset import (
    SourceDataset,
    SourceOptions,
    TextOptions,
    is_wanted,
    may_hold_wanted,
)
from pipewhy_arrow.sources.listing import local_path, open_source

LastTypes = Callable[[str], Mapping[str, str]]
"""The type of each column that a dataset had at its last read, by its full name."""

GIVEN_URI: Final = "python:tables"
"""The uri under which a snapshot records tables that were given from Python."""


class EarlierReads(Protocol):
    """``LastTypes``, and the full names of what earlier scans read from a source."""

    def __call__(self, name: str, /) -> Mapping[str, str]: ...

    def read_from(self, source_key: str) -> Sequence[str]: ...


def source_options(section: SourceSection, last_types: LastTypes) -> SourceOptions:
    return SourceOptions(
        include=section.include,
        exclude=section.exclude,
        timeout=section.timeout,
        driver=section.driver,
        endpoint=section.endpoint and expand(section.endpoint),
        catalog=section.catalog,
        options={name: expand(value) for name, value in section.options.items()},
        text=TextOptions(**{each.name: getattr(section, each.name) for each in fields(TextOptions)}),
        last_types=lambda name: last_types(f"{section.prefix}.{name}" if section.prefix else name),
    )


@dataclass(frozen=True)
class ListedSource:
    """A source's datasets, or why they could not be listed."""

    section: SourceSection
    datasets: Sequence[SourceDataset] = ()
    error: str | None = None
    unlisted: Mapping[str, str] = field(default_factory=dict)
    """Why a part of it could not be listed, by the start of its tables' full names."""
    follows_manifest: bool = False
    """Whether its ``include`` is a dbt manifest's, and not the user's."""

    def error_for(self, name: str) -> str | None:
        """Why a dataset of this full name would not have been listed, even if it is there."""
        return next((why for start, why in self.unlisted.items() if name.startswith(start)), self.error)

    @property
    def uri(self) -> str:
        """As the config has it, and safe to store."""
        return mask_uri(self.section.uri)

    @cached_property
    def key(self) -> str:
        """Identifies the source from scan to scan. Under another prefix it is another source."""
        uri = self.uri if "://" in self.uri else PurePath(self.uri).as_posix()
        return f"{uri} as {self.section.prefix}" if self.section.prefix else uri

    def leaves_out(self, name: str) -> bool:
        """Whether ``include`` or ``exclude`` keeps a dataset of this full name from being listed."""
        section = self.section
        own = name.removeprefix(f"{section.prefix}.") if section.prefix else name
        return not is_wanted(own, section.include, section.exclude)

    def name_of(self, dataset: SourceDataset) -> str:
        return f"{self.section.prefix}.{dataset.name}" if self.section.prefix else dataset.name


@contextmanager
def list_sources(
    sections: Sequence[SourceSection], root: Path, earlier: EarlierReads, given: Sequence[SourceDataset] = ()
) -> Iterator[list[ListedSource]]:
    """Open all sources together, so that a clash of names is found before anything is read.

    The ``given`` datasets, if there are any, are a last source.
    """
    if not sections and not given:
        raise ConfigError(
            f"{CONFIG_NAME} has no sources.", 'Add one: [[sources]], then uri = "warehouse.duckdb".'
        )
    uris = [expand(section.uri) for section in sections]
    catalogs = {
        section.catalog: str(local_path(uri))
        for section, uri in zip(sections, uris, strict=True)
        if section.catalog and "://" not in uri and not section.driver
    }
    with ExitStack() as stack:
        sources = []
        for section, uri in zip(sections, uris, strict=True):
            others = {name: path for name, path in catalogs.items() if name != section.catalog}
            sources.append(_opened(stack, section, uri, root, earlier, others))
        if given:
            sources.append(ListedSource(SourceSection(GIVEN_URI), given))
        _refuse_clashes(sources)
        yield sources


def _opened(
    stack: ExitStack,
    section: SourceSection,
    uri: str,
    root: Path,
    earlier: EarlierReads,
    attach: Mapping[str, str],
) -> ListedSource:
    options, followed = replace(source_options(section, earlier), attach=attach), None
    follows = section.dbt_project is not None and not section.include
    if section.dbt_project is not None:
        from pipewhy_arrow.config.dbt_source import dbt_source

        followed = dbt_source(section, uri, root, earlier.read_from(ListedSource(section).key))
        section, uri = followed.section, followed.uri
        options = replace(options, include=section.include, options=followed.options or options.options)
    try:
        datasets = stack.enter_context(open_source(uri, root, options))
        return replace(_listed(section, datasets), follows_manifest=follows)
    except ReadError as error:
        message = followed.concealed(str(error)) if followed else str(error)
        return ListedSource(section, error=conceal(message, section.uri))


def _listed(section: SourceSection, datasets: Sequence[SourceDataset]) -> ListedSource:
    """A namespace that cannot be listed is reported only if the source asks for tables in it."""
    name_of = ListedSource(section).name_of
    wanted = [
        each
        for each in datasets
        if not each.unlisted or may_hold_wanted(each.name[:-2], section.include, section.exclude)
    ]
    unlisted = {name_of(each)[:-1]: each.unlisted for each in datasets if each.unlisted}
    if unlisted and not wanted:
        raise ReadError(next(iter(unlisted.values())))
    return ListedSource(section, wanted, unlisted=unlisted)


def _refuse_clashes(sources: Sequence[ListedSource]) -> None:
    seen: dict[str, ListedSource] = {}
    for source in sources:
        for name in map(source.name_of, source.datasets):
            if name in seen:
                raise ConfigError(
                    f"Two datasets are named {name!r}, in the sources {seen[name].uri!r} and {source.uri!r}.",
                    'Give one source a prefix, such as prefix = "prod".',
                )
            seen[name] = source
