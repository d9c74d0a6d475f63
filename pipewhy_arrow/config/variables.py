"""``${VARS}`` in the config, and keeping their values and passwords out of what is shown or stored."""

import os
import re
from typing import Final
from urllib.parse import quote, unquote

from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.secrets import HIDDEN, SECRET_NAME

_VARIABLE: Final = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# The last @ ends the password, because people leave @ and / in one unescaped.
# A word with no @ is matched whole, without a secret, so that it is searched only once.
_URL_PASSWORD: Final = re.compile(r"(?P<lead>://?[^\s/:]*:)(?:(?P<secret>\S+)(?=@)|\S*)")
_NAMED_PASSWORD: Final = re.compile(
    rf"(?P<lead>{SECRET_NAME} *= *)"
    r"""(?P<secret>'[^']*'|"[^"]*"|[^\s&'"]+)""",
    re.IGNORECASE,
)
# At the start of a uri the password may have spaces, and some drivers take no scheme.
_LEADING_PASSWORD: Final = re.compile(
    r"\A(?P<lead>[\w+.-]+://[^\s/:]*:|[\w.@-]+:(?![/\\\s])(?!\w+://))(?P<secret>.+)(?=@)"
)
_PASSWORDS: Final = (_NAMED_PASSWORD, _LEADING_PASSWORD, _URL_PASSWORD)
_SHORTEST_SECRET: Final = 3
_LONGEST_SYLLABLE: Final = 5


def expand(text: str) -> str:
    """Replace each ``${NAME}`` with the environment's value, which is not expanded in turn.

    Raises ``ConfigError`` for a variable that is unset, or that is empty at the start of the
    text, where it would silently turn ``${DATA}/orders`` into ``/orders``.
    """
    if "${" in _VARIABLE.sub("", text):
        raise ConfigError(
            "A ${...} in the config does not hold a variable's name.",
            "Write ${NAME}, with letters, digits and underscores only. There are no defaults.",
        )
    return _VARIABLE.sub(_value, text)


def public_uri(template: str) -> str:
    """Return a uri as it was written, with ``***`` for a literal password.

    >>> public_uri("postgresql://app:hunter2@${HOST}/shop")
    'postgresql://app:***@${HOST}/shop'
    """
    # Each is sought in the original, because hiding one could hide the @ or = that marks another.
    spans = sorted(
        match.span("secret") for match in _passwords(template) if not _VARIABLE.fullmatch(match["secret"])
    )
    shown, position = [], 0
    for start, end in spans:
        if start >= position:
            shown += [template[position:start], HIDDEN]
        position = max(position, end)
    return "".join(shown) + template[position:]


def conceal(message: str, template: str) -> str:
    """Return ``message`` with ``${NAME}`` for each value that ``template`` used, and no password.

    A value of one or two characters is replaced only within the whole uri, and one of up to five
    only where it is not part of a longer word.
    """
    expanded = _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), template)
    secrets = {match["secret"].strip("'\""): HIDDEN for match in _passwords(expanded)}
    secrets |= {os.environ.get(name, ""): f"${{{name}}}" for name in _VARIABLE.findall(template)}
    secrets[expanded] = public_uri(template)
    stand_ins = {
        spelling: stand_in
        for secret, stand_in in secrets.items()
        for spelling in _spellings(secret)
        if len(spelling) >= _SHORTEST_SECRET and secret != stand_in
    }
    if stand_ins:
        # Matching the placeholders too keeps them whole where a message already has them.
        stand_ins |= {match[0]: match[0] for match in _VARIABLE.finditer(template)}
        pattern = "|".join(map(_as_pattern, sorted(stand_ins, key=len, reverse=True)))
        message = re.sub(pattern, lambda match: stand_ins[match[0]], message)
    return public_uri(message)


def _passwords(text: str) -> list[re.Match[str]]:
    return [match for pattern in _PASSWORDS for match in pattern.finditer(text) if match["secret"]]


def _value(match: re.Match[str]) -> str:
    value = os.environ.get(match[1])
    if value is None or (not value and match.start() == 0):
        raise ConfigError(
            f"The config uses {match[0]}, and that variable is {'not set' if value is None else 'empty'}.",
            f"Set {match[1]} in the environment, or write its value in the config.",
        )
    return value


def _spellings(secret: str) -> set[str]:
    """The ways in which a library may repeat a value: as it is, as a path, in a URL or quoted."""
    return {
        secret,
        os.path.normpath(secret),
        quote(secret, safe="", errors="replace"),
        unquote(secret),
        repr(secret)[1:-1],
    }


def _as_pattern(text: str) -> str:
    escaped = re.escape(text)
    return escaped if len(text) > _LONGEST_SYLLABLE else rf"(?<![^\W_]){escaped}(?![^\W_])"
