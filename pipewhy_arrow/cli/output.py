"""Where a result goes: to standard output or a file. Messages go to standard error."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Self

import click

from pipewhy_arrow.cli.options import nearest_option
from pipewhy_arrow.report.names import BINARY_FORMATS, FORMATS
from pipewhy_arrow.report.render import render
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.errors import ConfigError, InvalidInputError
from pipewhy_arrow.schema.result import Answer

_EXTENSIONS: Final = {f".{name}": name for name in FORMATS} | {".md": "markdown", ".feather": "arrow"}
_HTML: Final = "html"
_INPUTS: Final = ("against", "file", "files", "folder", "from_", "paths")
"""The parameters that name files for a command to read."""


def asks_for_html(format: str | None, path: Path | None) -> bool:
    return format is None and path is not None and path.suffix.lower() in (".html", ".htm")


@dataclass(frozen=True)
class Destination:
    format: str
    path: Path | None

    @classmethod
    def checked(cls, format: str | None, path: Path | None, *, html: bool = False) -> Self:
        """Refuse what cannot work before the command runs, since a scan is slow and is kept."""
        path = None if path == Path("-") else path
        if asks_for_html(format, path):
            if not html:
                raise InvalidInputError("This command does not write HTML.", "`pipewhy report` does.")
            format = _HTML
        format = format or _EXTENSIONS.get(path.suffix.lower() if path else "", "table")
        if path is None and format in BINARY_FORMATS and sys.stdout.isatty():
            raise InvalidInputError(f"The {format} format is binary.", "Add --output FILE, or pipe it.")
        if path is not None and not os.access(path if os.path.exists(path) else path.parent, os.W_OK):  # noqa: PTH110
            raise InvalidInputError(f"Cannot write {path}.", "Check that its folder exists and is writable.")
        if path is not None:
            _refuse_inputs(path)
        return cls(format, path)

    def write(self, answer: Answer) -> None:
        if self.path is None:
            terminal = sys.stdout.isatty()
            width = shutil.get_terminal_size().columns if terminal else None
            colour = terminal and not os.environ.get("NO_COLOR")
            with self._writing():
                render(answer.batch, self.format, sys.stdout.buffer, width=width, colour=colour)
                sys.stdout.flush()
        elif self.format == _HTML:
            from pipewhy_arrow.report.html.results import result_page

            self.write_bytes(result_page(answer.batch).encode())
        else:
            self._write_file(answer)
        if self.format == "csv":
            for limitation in answer.limitations:
                click.echo(f"Limit: {for_terminal(limitation.message)}", err=True)

    def _write_file(self, answer: Answer) -> None:
        # Rendered first, so that a result which the format cannot hold leaves an old file as it was.
        rendered = io.BytesIO()
        render(answer.batch, self.format, rendered, width=None, colour=False)
        self.write_bytes(rendered.getbuffer())

    def write_bytes(self, data: bytes | memoryview) -> None:
        if self.path is not None:
            # Again, because the command may have made it a source, as `init` does.
            _refuse_inputs(self.path)
        with self._writing():
            if self.path is None:
                sys.stdout.buffer.write(data)
                sys.stdout.flush()
            else:
                self.path.write_bytes(data)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # Its reader has seen enough, and click ends quietly.
        except OSError as error:
            if self.path is None:
                # Else Python would try the same bytes again as it exits.
                with suppress(OSError):
                    sys.stdout.close()
            raise InvalidInputError(
                f"Cannot write {self.path or 'to standard output'}: {error.strerror or error}.",
                "The command itself ran, and anything that it recorded stays. "
                "Check the free space, or choose another file.",
            ) from error


def _refuse_inputs(path: Path) -> None:
    """An output may replace neither what the workspace reads or keeps, nor a file given to the command."""
    from pipewhy_arrow.config.outputs import check_output, is_same
    from pipewhy_arrow.formats.paths import files_at
    from pipewhy_arrow.workspace.workspace import Workspace

    context, root = click.get_current_context(), None
    with suppress(ConfigError):
        root = Workspace(nearest_option(context, "workspace")).root
    check_output(path, root)
    values = [context.params.get(name) or () for name in _INPUTS if path.is_file()]
    given = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    if any(is_same(path, file) for each in given for file in files_at(Path(each), Path.cwd())):
        raise InvalidInputError(f"{path} is an input of this command.", "Name another place for the output.")
