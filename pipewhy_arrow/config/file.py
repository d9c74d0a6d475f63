"""Find and read ``pipewhy.toml``."""

import re
import tomllib
from pathlib import Path
from typing import Any, Final

from pipewhy_arrow.config.check import to_config
from pipewhy_arrow.config.sections import CONFIG_NAME, Config
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limits import CONFIG_FILE, NESTING, check_settings

_KEY_PART: Final = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
# The parser's work on a dotted key grows with the square of its parts.
_LONG_KEY: Final = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{NESTING.most}}}", re.MULTILINE)

# What a line that is not TOML looks like, and what its author probably meant. The first fit wins.
_SLIPS: Final = (
    (r"^\s*```", "Remove the ``` lines that came with the copied text."),
    (r"[^\S \t\r]", "The line has a no-break or other special space. Retype its spaces."),
    (r"[\u2018\u2019\u201c\u201d]", 'Replace the curly quotes with straight ones: "like this".'),
    (
        r'"[^"]*\\',
        "A backslash in double quotes starts an escape. Write a path with / or in 'single quotes'.",
    ),
    (
        r"^\s*\[{1,2}\s*(sources|edges)\s*\]",
        "Start every source with [[sources]], and every edge with [[edges]].",
    ),
    (r"^\s*\[datasets\.[^\"']*[^\w.\]\s-]", 'Put the name or glob in quotes: [datasets."raw_*"].'),
    (r"^\s*[\w-]+\s*:", 'Write a setting as key = "value", with = and not a colon.'),
    (r"^[^=]*=[\s\[]*[^\s\[\"']", 'Put text in quotes: key = "value".'),
)


def find_root(start: Path) -> Path:
    """Return the nearest folder at or above ``start`` that holds a config, as an absolute path."""
    start = start.resolve()
    try:
        if not start.exists():
            raise ConfigError(f"The workspace {start} does not exist.", "Check the path.")
        for folder in (start, *start.parents):
            if (folder / CONFIG_NAME).is_file():
                return folder
    except OSError as error:
        raise ConfigError(f"Cannot look in {start}: {error.strerror}.", "Check the path.") from error
    raise ConfigError(
        f"There is no {CONFIG_NAME} in {start} or above it.",
        "Run `pipewhy init` in your project's folder, or name a workspace with --workspace.",
    )


def load_config(root: Path) -> Config:
    """Read and check the config in ``root``. ``${VARS}`` stay as they are written.

    Raises ``ConfigError`` with the place and a next step. No message repeats a uri.
    """
    return to_config(_parse(_read(root / CONFIG_NAME)))


def _read(path: Path) -> str:
    try:
        CONFIG_FILE.check(path.stat().st_size, path, ConfigError)
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError as error:
        raise ConfigError(f"There is no {path}.", "Run `pipewhy init` to write one.") from error
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text.", "Save it with the UTF-8 encoding.") from None


def _parse(text: str) -> dict[str, Any]:
    too_deep = ConfigError(f"{CONFIG_NAME} {NESTING.passed}.", NESTING.advice)
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        settings = tomllib.loads(text)
    except ValueError as error:
        raise _syntax_error(str(error), text.split("\n")) from None
    except RecursionError:
        raise too_deep from None
    check_settings(settings, CONFIG_NAME, ConfigError)
    return settings


def _syntax_error(message: str, lines: list[str]) -> ConfigError:
    """Name the line without quoting it, since it may hold a password."""
    problem, _, place = message.partition(" (at ")
    found = re.match(r"line (\d+)", place)
    number = int(found[1]) if found else len(lines)
    line = lines[number - 1][:1000]
    hints = [hint for pattern, hint in _SLIPS if re.search(pattern, line)]
    if problem.startswith("Cannot") and not re.match(r"\s*\[+\s*(sources|edges)", line):
        hints = ["A key or a section appears twice. Keep one; each source needs its own [[sources]] line."]
    return ConfigError(
        f"{CONFIG_NAME}, line {number}, is not valid TOML: {problem}.",
        hints[0] if hints else "Look for a missing quote, comma or bracket on that line or above it.",
    )
