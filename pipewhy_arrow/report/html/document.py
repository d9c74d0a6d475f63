"""Fill a template, with its styles and scripts inside it and a policy that lets nothing else load."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import datetime
from importlib.resources import files
from typing import Final

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipewhy_arrow.report.html import words
from pipewhy_arrow.report.html.edit import marked_lines
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.text import counted, listing

_PACKAGE: Final = "pipewhy_arrow.report.html"


def document(template: str, scripts: Sequence[str], **given: object) -> str:
    """All text in ``given`` is escaped."""
    style, script = _asset("style.css"), "\n".join(_asset(f"{name}.js") for name in scripts)
    environment = Environment(
        loader=PackageLoader(_PACKAGE, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listing": listing, "grouped": "{:,}".format, "when": _when}
    environment.globals.update(words=words, marked_lines=marked_lines)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_digest(style)}; script-src {_digest(script)}",
        **given,
    )


def _asset(name: str) -> str:
    return files(_PACKAGE).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Escaping for HTML leaves controls and marks that reorder text, so they are spelled out first."""
    return for_terminal(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
