"""The public surface, as one line for each thing that a program may rely on.

``python -m tests.compatibility.surface`` adds what is new to the pinned list. It never removes a line.
"""

import inspect
import re
import tempfile
import typing
from enum import Enum
from pathlib import Path

import click
import msgspec

import pipewhy_arrow
from docs.build_reference import declarations
from pipewhy_arrow.cli.main import main
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.server.app import application

ROOT = Path(__file__).parents[2]
PINNED = ROOT / "fixtures/public_surface.txt"
NOT_FOR_USERS = {"architecture.md", "development.md"}


def commands(command=main, path="pipewhy"):
    yield f"command {path}: needs [{' '.join(each.opts[-1] for each in command.params if each.required)}]"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, argument in enumerate(arguments, 1):
        yield f"command {path}: argument {place}{'...' * (argument.nargs < 0)}"
    for option in (each for each in command.params if isinstance(each, click.Option)):
        value = "" if option.is_flag else " VALUE..." if option.multiple else " VALUE"
        for flag in [*option.opts, *option.secondary_opts]:
            yield f"command {path}: {flag}{value}"
        for choice in getattr(option.type, "choices", ()):
            yield f"command {path}: {option.opts[-1]} {choice}"
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def call(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"python {name}: needs [{' '.join(each.name for each in named if each.default is each.empty)}]"
    for place, each in enumerate(parameters, 1):
        position = f" at {place}" * (each.kind is not each.KEYWORD_ONLY and each.kind is not each.VAR_KEYWORD)
        yield f"python {name}: takes {each.replace(annotation=each.empty, default=each.empty)}{position}"


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("pipewhy_arrow")]
    found = {member for base in ours for member in [*vars(base), *inspect.get_annotations(base)]}
    for member in found:
        if member.startswith("_") and not member.startswith("__arrow_c"):
            continue
        value = getattr(kind, member, None)
        if inspect.isroutine(value) and not inspect.ismethoddescriptor(value):
            yield from call(f"{name}.{member}", value)
        else:
            yield f"python {name}.{member}"


def python():
    for name in pipewhy_arrow.__all__:
        value = getattr(pipewhy_arrow, name)
        if not callable(value):
            yield f"python {name}"
        elif not inspect.isclass(value):
            yield from call(name, value)
        elif issubclass(value, Enum):
            yield from (f"python {name}.{key} = {each.value}" for key, each in value.__members__.items())
        else:
            yield from call(name, value)
            yield from members(name, value)


def config(kind=Config, path=""):
    if inspect.isclass(kind) and issubclass(kind, msgspec.Struct):
        fields = msgspec.structs.fields(kind)
        yield f"config {path}: needs [{' '.join(each.encode_name for each in fields if each.required)}]"
        for field in fields:
            key = f"{path}.{field.encode_name}".lstrip(".")
            yield f"config {key}"
            yield from config(field.type, key)
    elif typing.get_origin(kind) is typing.Literal:
        yield from (f"config {path} = {value}" for value in typing.get_args(kind))
    else:
        for inner in typing.get_args(kind):
            yield from config(inner, path)


def tables():
    specs, enums = declarations()
    for spec in specs:
        yield from (f"table {spec.kind}.{field.name}: {field.type}" for field in spec.empty().schema)
    for enum in enums:
        yield from (f"code {enum.__name__}.{key} = {each.value}" for key, each in enum.__members__.items())


def sql():
    with tempfile.TemporaryDirectory() as root:
        Path(root, "pipewhy.toml").touch()
        with pipewhy_arrow.Workspace(root).connect() as connection:
            lines = connection.execute(
                """
                SELECT format('view {}.{}: {}', table_name, column_name, data_type)
                FROM duckdb_columns()
                WHERE NOT internal AND schema_name = 'main' AND table_name NOT LIKE 'stored%'
                UNION ALL
                SELECT format('query {}({})', function_name, array_to_string(parameters, ', '))
                FROM duckdb_functions() WHERE function_name IN (SELECT unnest(?))
                """,
                [[path.stem for path in (ROOT / "sql/queries").glob("*.sql")]],
            ).fetchall()
    return [line for (line,) in lines]


def surface():
    exits = [f"exit {each.name} = {each.value}" for each in Outcome]
    routes = [f"route {verb} {each.path}" for each in application(None, None).routes for verb in each.methods]
    return {*commands(), *python(), *config(), *tables(), *sql(), *exits, *routes}


def names_in(line):
    """What a line is about, from the outside in: ``["why", "--no-record"]``, ``["findings", "role"]``."""
    kind, rest = line.split(" ", 1)
    subject, _, detail = rest.partition(": ")
    if kind == "command":
        return subject.split()[1:] + [
            word for word in detail.split() if detail[0] == "-" and not word.isupper()
        ]
    subject = subject.split("(")[0] if kind in ("config", "route") else re.split(r"\(| = ", subject)[0]
    taken = [detail.split()[1].lstrip("*")] if detail.startswith("takes ") else []
    return [*re.findall(r"[\w/-]+", subject), *taken]


def promised(lines):
    """Those that the user docs show. The generated pages show all but the Python names."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "notebooks").glob("*.*")]
    text = " ".join(page.read_text(encoding="utf-8") for page in pages if page.name not in NOT_FOR_USERS)
    words = set(re.findall(r"\w+", text))

    def shown(line):
        owner, _, member = re.split(r"[ :]", line)[1].partition(".")
        # The docs promise a method for each command, and the Arrow interface, without listing them.
        listed = not member or member in words or owner == "Workspace" or member.startswith("__arrow_c")
        return owner in words and listed

    return {line for line in lines if not line.startswith("python ") or shown(line)}


def unannounced(gone, changelog):
    """The lines that no bullet under a "Removed" heading names, in code font."""
    sections = re.findall(r"^### Removed\n(.*?)(?=^#|\Z)", changelog, re.MULTILINE | re.DOTALL)
    bullets = [bullet for section in sections for bullet in re.split(r"^- ", section, flags=re.MULTILINE)]
    spans = [
        re.findall(r"[\w/-]+", span) for bullet in bullets for span in re.findall(r"`(.+?)`", bullet)[:1]
    ]
    named = [span[1:] if span[0] == "pipewhy" else span for span in spans]
    return sorted(
        line for line in gone if not any(names_in(line)[: len(span)] == span for span in named if span)
    )


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines()) if PINNED.exists() else set()


if __name__ == "__main__":
    PINNED.write_text(
        "".join(f"{line}\n" for line in sorted(pinned() | promised(surface()))), encoding="utf-8"
    )
