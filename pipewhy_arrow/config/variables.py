"""``${VARS}`` in the config, and keeping their values and passwords out of what is shown or stored."""

import os
import re
from typing import Final
from urllib.parse import quote, unquote

from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.secrets import HIDDEN, mask_message, mask_uri, uri_passwords

_VARIABLE: Final = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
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


def conceal(message: str, template: str) -> str:
    """Return ``message`` with ``${NAME}`` for each value that ``template`` used, and no password.

    A value of one or two characters is replaced only within the whole uri, and one of up to five
    only where it is not part of a longer word.
    """
    expanded = _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), template)
    secrets = {match["secret"].strip("'\""): HIDDEN for match in uri_passwords(expanded)}
    secrets |= {os.environ.get(name, ""): f"${{{name}}}" for name in _VARIABLE.findall(template)}
    secrets[expanded] = mask_uri(template)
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
    return mask_message(mask_uri(message))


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
