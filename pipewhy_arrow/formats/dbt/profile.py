"""Where a dbt project keeps its manifest and its data, read without running dbt."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

import yaml
from dotenv import dotenv_values
from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limits import DBT_SETTING, DBT_YAML, NESTING, check_settings

# Loops, assignments, powers, repetition and padding are refused: they allow unbounded time or memory.
_SYNTAX: Final = (
    *(nodes.Output, nodes.Literal, nodes.Name, nodes.Call, nodes.Keyword, nodes.Getitem, nodes.Slice),
    *(nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.Test, nodes.And, nodes.Or, nodes.Not),
    *(nodes.Concat, nodes.Add, nodes.Sub, nodes.Neg, nodes.Pair),
)
_CASTS: Final = ("as_text", "as_native", "as_bool", "as_number")
_FILTERS: Final = (
    *_CASTS,
    "d",
    "default",
    "first",
    "int",
    "last",
    "lower",
    "replace",
    "string",
    "trim",
    "upper",
)
_METHODS: Final = (
    "endswith",
    "lower",
    "lstrip",
    "replace",
    "rstrip",
    "split",
    "startswith",
    "strip",
    "upper",
)

# md:, s3://, ducklake: and so on. One letter is a Windows drive.
_SCHEME: Final = re.compile(r"[A-Za-z][A-Za-z0-9+_]+:")
_CREDENTIAL: Final = re.compile(r"(password|passwd|pwd|token|secret)\s*=", re.IGNORECASE)
_SECRET_PREFIX: Final = "DBT_ENV_SECRET"

_LOGIN: Final = {
    **{
        name: name for name in ("host", "port", "user", "sslmode", "sslcert", "sslkey", "sslrootcert", "role")
    },
    **dict.fromkeys(("database", "dbname"), "dbname"),
    **dict.fromkeys(("pass", "password"), "password"),
}
"""libpq's name for each setting of a dbt-postgres target."""

Variables = Mapping[str, str]


class _Environment(SandboxedEnvironment):
    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _short(super().call(context, function, *args, **kwargs))


def render(template: str, **functions: Callable[..., Any]) -> str | None:
    """None if it fails, or needs more than ``functions``, conditions and simple work on text."""
    environment = _Environment(undefined=StrictUndefined)
    environment.globals.clear()
    environment.filters.update(dict.fromkeys(_CASTS, str))
    environment.filters["replace"] = lambda text, old, new: _short(str(text).replace(str(old), str(new)))
    try:
        tree = environment.parse(template)
        if not all(map(_is_simple, tree.find_all(nodes.Node))):
            return None
        return environment.from_string(tree).render(functions)
    except (TemplateError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None  # A template is the user's program, and fails with Python's own errors.
    except (RecursionError, SyntaxError, MemoryError):
        return None  # The ways in which Jinja, and then Python's compiler, give up on deep nesting.


def _is_simple(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Filter):
        return node.name in _FILTERS
    if isinstance(node, nodes.Getattr):
        return node.attr in _METHODS
    if isinstance(node, nodes.Call):
        return isinstance(node.node, nodes.Name | nodes.Getattr)
    return isinstance(node, _SYNTAX)


def _short(value: Any) -> Any:
    if isinstance(value, str) and len(value) > DBT_SETTING.most:
        raise OverflowError
    return value


@dataclass(frozen=True)
class DbtProject:
    """A project: its profile's name, unrendered, its folders, and where dbt puts its manifest.

    ``variables`` are those of the environment and, where that has none, of the project's ``.env``.
    """

    folder: Path
    profile: Any
    seeds: tuple[Path, ...]
    models: tuple[Path, ...]
    manifest: Path
    variables: Variables = field(repr=False)


@dataclass(frozen=True)
class DuckdbFile:
    """A database that a profile names. It need not exist yet.

    ``template`` is its path as the profile has it, with ``${VAR}`` for what the environment
    supplied, or None if no variable did. ``alias`` is the name under which dbt attaches it.
    """

    path: Path
    template: str | None = None
    alias: str | None = None
    is_sqlite: bool = False


@dataclass(frozen=True)
class DbtTarget:
    """The DuckDB files of a profile's target, and a sentence for each database that is not one.

    For PostgreSQL, ``server`` has the ``host``, ``port`` and ``dbname`` that the profile writes out.
    """

    name: str
    files: tuple[DuckdbFile, ...]
    problems: tuple[str, ...]
    adapter: str = "duckdb"
    server: Mapping[str, str] = field(default_factory=dict)


def read_project(folder: Path) -> DbtProject:
    """Read ``dbt_project.yml`` in ``folder``. Raises ``FormatError``."""
    settings, variables = read_yaml(folder / "dbt_project.yml"), _variables(folder / ".env")
    target_path = _override(variables, "TARGET_PATH") or render_setting(
        variables, settings.get("target-path") or "target", "target-path"
    )
    profile = _override(variables, "PROFILE") or settings.get("profile")

    def folders(listed: Any, usual: str) -> tuple[Path, ...]:
        names = listed if isinstance(listed, list) else [usual]
        return tuple(
            folder / str(name) for name in dict.fromkeys(n for n in names if isinstance(n, str | int))
        )

    seeds = folders(settings.get("seed-paths") or settings.get("data-paths"), "seeds")
    models = folders(settings.get("model-paths"), "models")
    return DbtProject(folder, profile, seeds, models, folder / target_path / "manifest.json", variables)


def read_target(project: DbtProject) -> DbtTarget:
    """Find the target that dbt would use if it ran in the project's folder, in this environment.

    Raises ``FormatError`` if there is none.
    """
    name, adapter, output = _output(project, None)
    if adapter != "duckdb":
        plain = {
            _LOGIN[key]: str(value)
            for key, value in output.items()
            if _LOGIN.get(key) in ("host", "port", "dbname")
            and isinstance(value, str | int)
            and "{" not in str(value)
        }
        return DbtTarget(name, (), (), adapter, plain if adapter == "postgres" else {})

    attached = output.get("attach")
    databases = [
        {"path": output.get("path") or ":memory:"},
        *(attached if isinstance(attached, list) else ()),
    ]
    files, problems = [], []
    for number, database in enumerate(databases):
        try:
            files.append(_duckdb_file(database, project))
        except FormatError as error:
            which = f"Attached database {number}" if number else "The database"
            problems.append(f"{which} of the dbt target {name!r} is left out. {error}")
    return DbtTarget(name, tuple(files), tuple(problems))


def read_login(project: DbtProject, target: str | None) -> dict[str, str]:
    """libpq's parameters for a PostgreSQL target, with its password. Raises ``FormatError``."""
    name, adapter, output = _output(project, target)
    if adapter != "postgres":
        raise FormatError(f"The dbt target {name!r} is not on PostgreSQL.", "Name one that is as dbt_target.")
    rendered = {
        _LOGIN[key]: render_setting(project.variables, str(value), key, secret=True)
        for key, value in output.items()
        if key in _LOGIN and isinstance(value, str | int | float)
    }
    login = {key: value for key, value in rendered.items() if value}
    for key in login.keys() & {"sslcert", "sslkey", "sslrootcert"}:
        if login[key] != "system":
            login[key] = str(project.folder / login[key])
    if role := login.pop("role", None):
        # dbt writes it into SET ROLE as it stands.
        name = role[1:-1] if role.startswith('"') else role.lower()
        login["options"] = "-c role=" + re.sub(r"([\\\s])", r"\\\1", name)
    return login


def _output(project: DbtProject, target: str | None) -> tuple[str, str, dict[Any, Any]]:
    """A target's name, its adapter and its settings, which are not yet rendered."""
    path, variables = _profiles_file(project), project.variables
    profile_name = render_setting(variables, project.profile, "profile")
    profile = read_yaml(path).get(profile_name)
    if not isinstance(profile, dict):
        raise FormatError(f"{path} has no profile {profile_name!r}.", "Check it with `dbt debug`.")
    name = target or _override(variables, "TARGET")
    name = name or render_setting(variables, profile.get("target", "default"), "target")
    outputs = profile.get("outputs")
    output = outputs.get(name) if isinstance(outputs, dict) else None
    if not isinstance(output, dict):
        raise FormatError(
            f"The dbt profile {profile_name!r} has no target {name!r}.", "Check it with `dbt debug`."
        )
    return name, render_setting(variables, output.get("type"), "type"), output


def _variables(path: Path) -> Variables:
    if not path.is_file():  # It is also a usual name for a virtual environment.
        return os.environ
    try:
        DBT_YAML.check(path.stat().st_size, path)
        listed = dotenv_values(path, encoding="utf-8-sig")
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise FormatError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    return {name: value for name, value in listed.items() if value is not None} | dict(os.environ)


def _override(variables: Variables, setting: str) -> str | None:
    return variables.get(f"DBT_ENGINE_{setting}") or variables.get(f"DBT_{setting}")


def _profiles_file(project: DbtProject) -> Path:
    chosen = _override(project.variables, "PROFILES_DIR")
    # A relative DBT_PROFILES_DIR is meant from wherever dbt runs: the project, or here.
    folders = [project.folder / chosen, Path(chosen)] if chosen else [project.folder, Path.home() / ".dbt"]
    for folder in folders:
        if (folder / "profiles.yml").is_file():
            return folder / "profiles.yml"
    places = "DBT_PROFILES_DIR" if chosen else "the dbt project's folder or in ~/.dbt"
    raise FormatError(f"There is no profiles.yml in {places}.", "Set DBT_PROFILES_DIR to its folder.")


def read_yaml(path: Path) -> dict[Any, Any]:
    """One of dbt's files of settings. Raises ``FormatError``, which never quotes it."""
    try:
        DBT_YAML.check(path.stat().st_size, path)
        loader = yaml.SafeLoader(path.read_bytes())
        # Aliases are still shared here. Merging them, or showing them, would write each one out.
        tree = loader.get_single_node()
        check_settings(tree, path, members=_members)
        document = tree and loader.construct_document(tree)
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.") from error
    except RecursionError:
        raise FormatError(f"{path} {NESTING.passed}.", NESTING.advice) from None
    except (yaml.YAMLError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # A value that does not fit its tag, as in `!!bool maybe`, fails with Python's own errors.
        mark = getattr(error, "problem_mark", None)
        raise FormatError(
            f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.",
            "Look for a tab, a special space or an unquoted {{ ... }}, and save it as UTF-8.",
        ) from None
    if not isinstance(document, dict):
        raise FormatError(f"{path} holds no settings.")
    return document


def _members(node: yaml.Node | None) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def _duckdb_file(database: Any, project: DbtProject) -> DuckdbFile:
    variables = project.variables
    if not isinstance(database, dict):
        raise FormatError("It has no path.")
    options = database.get("options")
    options = {str(key).lower(): value for key, value in options.items()} if isinstance(options, dict) else {}
    kind = database.get("type") or options.get("type")
    kind = render_setting(variables, kind or "duckdb", "type").lower()
    if kind not in ("duckdb", "sqlite"):
        raise FormatError("It is not a DuckDB or SQLite file.", "Add it under [[sources]].")
    path = render_setting(variables, database.get("path"), "path", secret=True)
    if not path or path.startswith(":memory:"):
        raise FormatError("It is in memory (:memory:), so its tables are gone when dbt ends.")
    if path.startswith(("md:", "motherduck:")):
        raise FormatError("It is on MotherDuck (md:), and PipeWhy reads only local DuckDB files.")
    if _SCHEME.match(path) or _CREDENTIAL.search(path):
        raise FormatError("It is not a local DuckDB file.")
    template = _template(variables, database["path"], path)
    alias = render_setting(variables, database["alias"], "alias") if database.get("alias") else None
    place = project.folder / os.path.expanduser(path)  # noqa: PTH111 (never raises)
    return DuckdbFile(place, template, alias, kind == "sqlite")


def _template(variables: Variables, written: str, path: str) -> str | None:
    """``path`` with ``${VAR}`` for each variable, if the profile uses their values as they are."""
    try:
        template = render_setting(variables, written, "path", secret=True, placeholders=True)
    except FormatError:
        template = path
    is_safe = not any(value in template for value in _secrets(variables, written))
    if (
        is_safe
        and template != path
        and path == re.sub(r"\$\{(\w+)\}", lambda var: os.getenv(str(var[1]), ""), template)
    ):
        return template
    if _SECRET_PREFIX in written:
        raise FormatError("Its path is made from a secret.")
    return None


def _secrets(variables: Variables, written: str) -> list[str]:
    """The values of the secret variables that a setting names, and that only ``.env`` has."""
    names = re.findall(rf"{_SECRET_PREFIX}\w*", written)
    return [variables[name] for name in names if name in variables and name not in os.environ]


def render_setting(
    variables: Variables, value: Any, key: str, *, secret: bool = False, placeholders: bool = False
) -> str:
    """A setting as dbt would render it. Only a ``secret`` one may use a secret variable."""
    if not isinstance(value, str):
        raise FormatError(f"dbt's setting {key!r} is missing, or is not text.")
    DBT_SETTING.check(len(value), f"dbt's setting {key!r}")

    def env_var(var: str, default: Any = None) -> Any:
        if var.startswith(_SECRET_PREFIX) and not secret:
            raise FormatError(f"dbt's setting {key!r} is made from a secret.")
        if var in variables:
            # The config's variables come from the environment alone.
            return f"${{{var}}}" if placeholders and var in os.environ else variables[var]
        if default is None:
            raise FormatError(f"dbt's setting {key!r} needs the variable {var}, which is not set.")
        return default

    def var(name: str, default: Any = None) -> Any:
        return StrictUndefined(name=name) if default is None else default

    rendered = render(value, env_var=env_var, var=var)
    if rendered is None:
        raise FormatError(f"dbt's setting {key!r} uses Jinja that only dbt can render.")
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", rendered):
        raise FormatError(f"dbt's setting {key!r} holds a character that no name can have.")
    return rendered
