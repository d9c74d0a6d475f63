"""Refuse an output that would overwrite what a workspace reads or keeps.

Every command that writes to a path which the user names calls ``check_output`` first. Files are
compared by identity, so a symbolic or a hard link to one is refused like the file itself.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from pipewhy_arrow.config.file import find_root, load_config
from pipewhy_arrow.config.sections import CONFIG_NAME, Config, SourceSection
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.paths import files_at
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError
from pipewhy_arrow.sources.dataset import is_wanted
from pipewhy_arrow.sources.files.data_file import DataFile, split_name
from pipewhy_arrow.sources.files.folder import list_folder, split_glob
from pipewhy_arrow.sources.lakes.folders import is_iceberg_metadata
from pipewhy_arrow.sources.listing import local_path
from pipewhy_arrow.store.store import STORE_NAME

_DATABASE_LOGS: Final = ("", ".wal", "-wal", "-shm", "-journal")
_DBT_FILES: Final = ("manifest.json", "run_results.json", "dbt_project.yml", "profiles.yml")
_ELSEWHERE: Final = "Name another place for the output."


def check_output(output: Path, root: Path | None) -> None:
    """Raise ``InvalidInputError`` if ``output`` is a source, a lineage file, the config, or in the store.

    That holds for the workspace at ``root``, and for the one that ``output`` lies in.
    """
    try:
        target = Path(os.path.realpath(output))
        if target.exists() and not (target.is_file() or target.is_dir()):
            return
        roots = {root.resolve()} if root else set()
        with suppress(ConfigError):
            roots.add(find_root(next(folder for folder in [*target.parents, target] if folder.is_dir())))
        if STORE_NAME in target.parts or any(_in_store(target, each / STORE_NAME) for each in roots):
            raise InvalidInputError(f"{output} is inside the store.", f"Name a place outside {STORE_NAME}.")
        if target.name == CONFIG_NAME or any(is_same(target, each / CONFIG_NAME) for each in roots):
            raise InvalidInputError(f"{output} is a workspace's config.", _ELSEWHERE)
        for each in roots:
            _refuse_inputs(output, target, each)
    except (InvalidInputError, ConfigError):
        raise
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"Cannot write {output}: {error}.", _ELSEWHERE) from error


def is_same(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, or would once it exists."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _in_store(target: Path, store: Path) -> bool:
    if target.is_relative_to(os.path.realpath(store)):
        return True
    hard_linked = target.is_file() and target.stat().st_nlink > 1
    return hard_linked and any(is_same(target, path) for path in store.rglob("*"))


def _refuse_inputs(output: Path, target: Path, root: Path) -> None:
    try:
        config = load_config(root)
    except ConfigError:
        # With no list of sources, only a new file is known not to be one.
        if target.is_file():
            raise
        return
    for section in config.sources:
        if _is_read(target, section, root):
            raise InvalidInputError(
                f"{output} is data that `pipewhy scan` reads, or would become part of it.", _ELSEWHERE
            )
    if target.is_file() and any(is_same(target, path) for path in _lineage_files(config, root)):
        raise InvalidInputError(f"{output} is lineage that `pipewhy scan` reads.", _ELSEWHERE)


def _is_read(target: Path, section: SourceSection, root: Path) -> bool:
    try:
        start, pattern = split_glob(root, local_path(expand(section.uri)).parts)
    except ConfigError:  # It is not on this disk, or a variable that says where is not set.
        return False
    if not start.is_dir():
        if is_iceberg_metadata(start.name) and target.is_relative_to(start.resolve().parent.parent):
            return True
        real = os.path.realpath(start)
        return not pattern and any(is_same(target, Path(real + log)) for log in _DATABASE_LOGS)
    if not (target.is_file() or split_name(target.name) or target.is_relative_to(start.resolve())):
        return False
    try:
        groups = list_folder(start, pattern)
    except OSError:
        return target.is_relative_to(start.resolve())
    for group in groups:
        if not is_wanted(group.name, section.include, section.exclude):
            continue
        # Only a lake's log knows its files. In another table's folder, a new data file would add rows.
        if (group.lake or split_name(target.name)) and target.is_relative_to(group.location.resolve()):
            return True
        files = (member.path for member in group.members if isinstance(member, DataFile))
        if target.is_file() and any(is_same(target, path) for path in files):
            return True
    return False


def _lineage_files(config: Config, root: Path) -> Iterator[Path]:
    lineage = config.lineage
    for written in (*lineage.sql, *lineage.openlineage, *lineage.dbt):
        with suppress(ConfigError, RuntimeError):
            path = Path(expand(written)).expanduser()
            if written not in lineage.dbt:
                yield from files_at(path, root, ".sql" if written in lineage.sql else "")
                continue
            yield root / path
            folder = root / path if (root / path).is_dir() else (root / path).parent
            yield from (each / name for each in (folder, folder / "target") for name in _DBT_FILES)
