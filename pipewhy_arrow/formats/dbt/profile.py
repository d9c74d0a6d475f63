"""Where a dbt project keeps its manifest and its DuckDB files, read without running dbt."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import yaml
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
_SECRET_PREFIX: Final = "DBT_ENV_SECRET"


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
    """A project: its profile's name, unrendered, its seeds' folders, and where dbt puts its manifest."""

    folder: Path
    profile: Any
    seeds: tuple[Path, ...]
    manifest: Path


@dataclass(frozen=True)
class DuckdbFile:
    """A database that a profile names. It need not exist yet.

    ``template`` is its path as the profile has it, with ``${VAR}`` for what the environment
    supplied, or None if no variable did. ``alias`` is the name under which dbt attaches it.
    """

    path: Path
    template: str | None = None
    alias: str | None = None


@dataclass(frozen=True)
class DbtTarget:
    """The DuckDB files of a profile's target, and a sentence for each database that is not one."""

    name: str
    files: tuple[DuckdbFile, ...]
    problems: tuple[str, ...]


def read_project(folder: Path) -> DbtProject:
    """Read ``dbt_project.yml`` in ``folder``. Raises ``FormatError``."""
    settings = _read_yaml(folder / "dbt_project.yml")
    target_path = _override("TARGET_PATH") or _render(settings.get("target-path") or "target", "target-path")
    profile = _override("PROFILE") or settings.get("profile")
    listed = settings.get("seed-paths") or settings.get("data-paths")
    names = listed if isinstance(listed, list) else ["seeds"]
    seeds = tuple(folder / str(name) for name in dict.fromkeys(n for n in names if isinstance(n, str | int)))
    return DbtProject(folder, profile, seeds, folder / target_path / "manifest.json")


def read_target(project: DbtProject) -> DbtTarget:
    """Find the target that dbt would use if it ran in the project's folder, in this environment.

    Raises ``FormatError`` if there is none, or if its adapter is not DuckDB.
    """
    path = _profiles_file(project.folder)
    profile_name = _render(project.profile, "profile")
    profile = _read_yaml(path).get(profile_name)
    if not isinstance(profile, dict):
        raise FormatError(f"{path} has no profile {profile_name!r}.", "Check it with `dbt debug`.")
    name = _override("TARGET") or _render(profile.get("target", "default"), "target")
    outputs = profile.get("outputs")
    output = outputs.get(name) if isinstance(outputs, dict) else None
    if not isinstance(output, dict):
        raise FormatError(
            f"The dbt profile {profile_name!r} has no target {name!r}.", "Check it with `dbt debug`."
        )
    adapter = _render(output.get("type"), "type")
    if adapter != "duckdb":
        raise FormatError(f"The dbt target {name!r} uses the {adapter} adapter, which PipeWhy cannot read.")

    attached = output.get("attach")
    databases = [
        {"path": output.get("path") or ":memory:"},
        *(attached if isinstance(attached, list) else ()),
    ]
    files, problems = [], []
    for number, database in enumerate(databases):
        try:
            files.append(_duckdb_file(database, project.folder))
        except FormatError as error:
            which = f"Attached database {number}" if number else "The database"
            problems.append(f"{which} of the dbt target {name!r} is left out. {error}")
    return DbtTarget(name, tuple(files), tuple(problems))


def _override(setting: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{setting}") or os.environ.get(f"DBT_{setting}")


def _profiles_file(project: Path) -> Path:
    chosen = _override("PROFILES_DIR")
    # A relative DBT_PROFILES_DIR is meant from wherever dbt runs: the project, or here.
    folders = [project / chosen, Path(chosen)] if chosen else [project, Path.home() / ".dbt"]
    for folder in folders:
        if (folder / "profiles.yml").is_file():
            return folder / "profiles.yml"
    places = "DBT_PROFILES_DIR" if chosen else "the dbt project's folder or in ~/.dbt"
    raise FormatError(f"There is no profiles.yml in {places}.", "Set DBT_PROFILES_DIR to its folder.")


def _read_yaml(path: Path) -> dict[Any, Any]:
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


def _duckdb_file(database: Any, project: Path) -> DuckdbFile:
    if not isinstance(database, dict):
        raise FormatError("It has no path.")
    options = database.get("options")
    kind = database.get("type") or (options.get("type") if isinstance(options, dict) else None)
    if kind and _render(kind, "type").lower() != "duckdb":
        raise FormatError("It is not a DuckDB file.")
    path = _render(database.get("path"), "path")
    if not path or path.startswith(":memory:"):
        raise FormatError("It is in memory (:memory:), so its tables are gone when dbt ends.")
    if path.startswith(("md:", "motherduck:")):
        raise FormatError("It is on MotherDuck (md:), and PipeWhy reads only local DuckDB files.")
    if _SCHEME.match(path):
        raise FormatError("It is not a local DuckDB file.")
    template = _template(database["path"], path)
    alias = _render(database["alias"], "alias") if database.get("alias") else None
    return DuckdbFile(project / os.path.expanduser(path), template, alias)  # noqa: PTH111 (never raises)


def _template(written: str, path: str) -> str | None:
    """``path`` with ``${VAR}`` for each variable, if the profile uses their values as they are."""
    try:
        template = _render(written, "path", placeholders=True)
    except FormatError:
        template = path
    if template != path and path == re.sub(r"\$\{(\w+)\}", lambda var: os.getenv(str(var[1]), ""), template):
        return template
    if _SECRET_PREFIX in written:
        raise FormatError("Its path is made from a secret.")
    return None


def _render(value: Any, key: str, *, placeholders: bool = False) -> str:
    if not isinstance(value, str):
        raise FormatError(f"dbt's setting {key!r} is missing, or is not text.")
    DBT_SETTING.check(len(value), f"dbt's setting {key!r}")

    def env_var(var: str, default: Any = None) -> Any:
        if var.startswith(_SECRET_PREFIX) and key != "path":
            raise FormatError(f"dbt's setting {key!r} is made from a secret.")
        if var in os.environ:
            return f"${{{var}}}" if placeholders else os.environ[var]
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
