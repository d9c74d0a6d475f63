"""Which ``[datasets.X]`` sections apply to a dataset, and the settings that result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.types import text_digest
from pipewhy_arrow.config.sections import CONFIG_NAME, RETAIN_ROWS, Config, EdgeSection, Expect, Retain
from pipewhy_arrow.config.values import parse_partition_by
from pipewhy_arrow.ledger.names import NameIndex, endings, has_wildcard, name_pattern
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import NotFoundError


@dataclass(frozen=True)
class DatasetSettings:
    """All that the config says of one dataset. ``expect`` is None where nothing is declared."""

    capture: CaptureSettings
    retain: Retain
    expect: Expect | None
    open_partitions: int = 1
    float_tolerance: float | None = None
    retain_rows: int = RETAIN_ROWS
    """``retain = "auto"`` keeps the rows of a table up to this size, and a sketch of a larger one."""


def settings_for(config: Config, name: str, scanned: NameIndex | None = None) -> DatasetSettings:
    """Lay the sections that apply to ``name`` over the workspace's settings.

    Globs apply in file order, then plain names from the shortest to the longest. A later setting
    replaces an earlier one, except that ``ignore_columns`` add up. Given the ``scanned`` names, a
    plain section applies only to its best match: ``orders`` then leaves ``shop.main.orders``
    alone if another dataset is called just ``orders``.
    """
    globs, plain = _selectors(tuple(config.datasets))
    titles = [title for title, pattern in globs.items() if pattern.match(name)]
    shortest_first = endings(name.casefold())[::-1]

    def selects(title: str) -> bool:
        return scanned is None or any(scanned.names[index] == name for index in scanned.matches(title))

    titles += [title for ending in shortest_first for title in plain.get(ending, ()) if selects(title)]
    workspace = config.workspace
    ends = _ends_of_copies(config.edges, workspace.profile)
    edges = [edge for ending in shortest_first for title, edge in ends.get(ending, ()) if selects(title)]

    retain, mode, ignored = workspace.retain, workspace.mode, workspace.ignore_columns
    key: tuple[str, ...] = ()
    partition_by = expect = None
    open_partitions, tolerance = 1, workspace.float_tolerance
    for title in titles:
        section = config.datasets[title]
        key = key if section.key is None else section.key
        partition_by = section.partition_by or partition_by
        expect = section.expect or expect
        open_partitions = open_partitions if section.open_partitions is None else section.open_partitions
        tolerance = tolerance if section.float_tolerance is None else section.float_tolerance
        retain = section.retain or retain
        mode = section.mode or mode
        ignored += section.ignore_columns or ()
    partitioning = parse_partition_by(partition_by) if partition_by else None
    capture = CaptureSettings(
        key,
        tuple(dict.fromkeys(ignored)),
        partitioning,
        Mode(mode),
        profile=workspace.profile,
        edge_profile=edges[0].profile if edges else None,
        edge_tags=tuple(sorted({text_digest(edge.source, edge.target) for edge in edges})),
    )
    return DatasetSettings(capture, retain, expect, open_partitions, tolerance, workspace.retain_rows)


def check_sections(config: Config, names: Sequence[str]) -> list[str]:
    """Return the sections that select none of ``names``, in file order.

    Raises ``NotFoundError``, with the candidates, where a plain name is ambiguous.
    """
    globs, _ = _selectors(tuple(config.datasets))
    index = NameIndex(names)
    unused = []
    for title in config.datasets:
        matches = index.matches(title)
        if len(matches) > 1:
            try:
                index.one(title)
            except NotFoundError as error:
                raise NotFoundError(
                    f'{CONFIG_NAME}, [datasets."{title}"]: {error.message}', error.hint
                ) from None
        if not matches and not (title in globs and any(map(globs[title].match, names))):
            unused.append(title)
    return unused


@lru_cache(maxsize=4)
def _ends_of_copies(edges: tuple[EdgeSection, ...], profile: str) -> dict[str, list[tuple[str, EdgeSection]]]:
    """The copy edges that ask for another profile, by the caseless name of either end."""
    ends: dict[str, list[tuple[str, EdgeSection]]] = {}
    for edge in edges:
        if edge.relation == "copy" and edge.profile not in (None, profile):
            for title in (edge.source, edge.target):
                ends.setdefault(title.casefold(), []).append((title, edge))
    return ends


@lru_cache(maxsize=4)
def _selectors(titles: tuple[str, ...]) -> tuple[dict[str, re.Pattern[str]], dict[str, list[str]]]:
    """The globs, compiled, and every title by its caseless form: ``sales[1]`` may be a name too."""
    globs = {title: name_pattern(title) for title in titles if has_wildcard(title)}
    plain: dict[str, list[str]] = {}
    for title in titles:
        plain.setdefault(title.casefold(), []).append(title)
    return globs, plain
