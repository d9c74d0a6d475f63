"""Complete a source that names a ``dbt_project``: its tables from the manifest, its login from the profile.

Both are read at each scan, so a new schema needs no edit, and no password is ever in the config.
"""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from msgspec.structs import replace

from pipewhy_arrow.config.sections import CONFIG_NAME, SourceSection
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.formats.dbt.artifacts import load_manifest
from pipewhy_arrow.formats.dbt.inventory import table_patterns
from pipewhy_arrow.formats.dbt.profile import read_login, read_project
from pipewhy_arrow.formats.references import shown
from pipewhy_arrow.schema.errors import ConfigError, FormatError
from pipewhy_arrow.schema.secrets import HIDDEN
from pipewhy_arrow.sources.dataset import is_wanted

_PLACE: Final = ("host", "hostaddr", "port", "service")


@dataclass(frozen=True)
class DbtSource:
    """``section`` has its ``include`` filled in. The rest may be secret."""

    section: SourceSection
    uri: str = field(repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def concealed(self, message: str) -> str:
        for secret in self.secrets:
            message = message.replace(secret, HIDDEN)
        return message


def dbt_source(section: SourceSection, uri: str, root: Path, read_before: Sequence[str]) -> DbtSource:
    """``uri`` is expanded. Raises ``ConfigError`` if the project's files do not give what it lacks.

    What was ``read_before`` stays in: dbt writes every target's manifest to one file, compiled or not.
    """
    try:
        project = read_project(root / Path(expand(section.dbt_project or ".")).expanduser())
        if not section.include:
            manifest = load_manifest(project.manifest, shown(project.manifest, root))
            # With no pattern at all, the whole database would be read.
            patterns = table_patterns(manifest) or [""]
            names = (
                name.removeprefix(f"{section.prefix}." if section.prefix else "") for name in read_before
            )
            kept = [glob.escape(name) for name in names if not is_wanted(name, patterns, ())]
            section = replace(section, include=(*patterns, *kept))
        if section.driver or not uri.lower().startswith(("postgresql://", "postgres://")):
            return DbtSource(section, uri)
        login = read_login(project, section.dbt_target and expand(section.dbt_target))
    except FormatError as error:
        raise ConfigError(f"{CONFIG_NAME}, dbt_project: {error.message}", error.hint) from None
    secrets = (value for name, value in project.variables.items() if name.startswith("DBT_ENV_SECRET"))
    uri, options = _with_login(uri, section.options, login)
    return DbtSource(section, uri, options, tuple(sorted(filter(None, secrets), key=len, reverse=True)))


def _with_login(uri: str, options: dict[str, str], login: dict[str, str]) -> tuple[str, dict[str, str]]:
    """What the config leaves out comes from the profile. Its password is only for its own server and user."""
    try:
        parts = urlsplit(uri)
        written = {
            "host": parts.hostname,
            "port": parts.port,
            "user": parts.username,
            "password": parts.password,
        }
    except ValueError:
        raise ConfigError(
            "A PostgreSQL uri is malformed.", "Write postgresql://host:port/database."
        ) from None
    written["dbname"] = parts.path.removeprefix("/")
    given = {name: unquote(str(value)) for name, value in written.items() if value}
    given |= dict(parse_qsl(parts.query)) | {name: expand(value) for name, value in options.items()}
    if any(given[name].casefold() != login.get(name, "").casefold() for name in _PLACE if name in given):
        raise ConfigError(
            f"A source in {CONFIG_NAME} names another server than its dbt target does.",
            'Correct dbt_target, or set uri = "postgresql://" to go wherever the profile says.',
        )
    if given.get("user", login.get("user")) != login.get("user"):
        login = {name: value for name, value in login.items() if name not in ("password", "options")}
    whole = login | given
    host, port, database = (whole.pop(name, "") for name in ("host", "port", "dbname"))
    host = f"[{host}]" if ":" in host else quote(host, safe=",")
    return f"postgresql://{host}{f':{quote(port)}' if port else ''}/{quote(database, safe='')}", whole
