"""Take credentials out of what producers send. They are found by the words and shapes around them."""

import re
from typing import Any, Final

from pipewhy_arrow.schema.secrets import HIDDEN, SECRET_NAME

_WORD: Final = rf"(?:{SECRET_NAME}(?:(?<=key)[_.-]?id)?|credentials?|authorization|cookie|(?<=[_.-])pass)"
_KEY: Final = re.compile(
    rf"{_WORD}(?:$|[_.-](?:value|json|string|text|b64|base64|\d+)$)|account\.key\.|\.sas\.", re.I
)
_FLAG: Final = re.compile(rf"--?[\w.-]*{_WORD}", re.I)
_QUOTED: Final = r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*"|\$\$.*?\$\$"""
# The last @ ends the password, because people leave @ and / in one unescaped. A port is no password.
_USER: Final = re.compile(
    r"""(?<=://)[^\s/:@'"]*:(?!\d+[/;?][^\s'"@]*+(?!@[\w.-]+(?::\d+)?/))[^\s'"]{1,512}@|(?<=https://)[\w-]+@"""
)
_ORACLE_USER: Final = re.compile(r"(?<=:thin:)[^\s/@]{1,512}/[^\s@]{1,512}(?=@)")
_PARAMETER: Final = re.compile(rf"([?&;][\w.-]{{0,64}}?{_WORD}=)(?:\{{[^}}]*\}}|[^&;\s]+)", re.I)
_IN_TEXT: Final = tuple(
    re.compile(pattern, re.I | re.S)
    for pattern in (
        r"(\b[\w.-]{1,64}:)[^\s@:]{1,512}(?=@(?:tcp|unix)\()",
        r"(\bcurl\b[^\n]{0,200}? (?:-u|--user) +[^\s:]+:)\S+",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+",
        r"""(\bbearer +|authorization["']?\s*[:=]\s*["']?(?:basic|token) +)[\w.~+/=-]{8,}""",
        rf"""({_WORD}(?:["']?\s*(?:=>|[=:])\s*|["']\s+|\s+)|identified\s+by\s+)(?:{_QUOTED})""",
        rf"""({_WORD}(?:=|: +| += +)|--[\w-]{{0,64}}?{_WORD} +|identified\s+by\s+)"""
        rf"""(?:\{{[^}}]*\}}|[^\s&;,'"()]+)""",
    )
)
_HINTS: Final = (
    *("pass", "pwd", "secret", "token", "credential", "authorization", "cookie", "sig", "key", ".sas."),
    *("bearer", "curl", "identified", "@", "\\u"),
)


def may_hold_secret(text: str) -> bool:
    """A quick test that passes over most text, JSON included. It never says no to a secret."""
    return any(map(text.lower().__contains__, _HINTS))


def public_name(name: str) -> str:
    """A namespace or a name, without the user and password or the secret parameters of a URL.

    >>> public_name("postgres://etl:s3cret@db:5432"), public_name("abfss://box@lake")
    ('postgres://db:5432', 'abfss://box@lake')
    """
    if "@" in name:
        name = _ORACLE_USER.sub("", _USER.sub("", name))
    return _PARAMETER.sub(rf"\1{HIDDEN}", name) if "=" in name else name


def public_text(text: str) -> str:
    """SQL or any other text, with ``***`` for each secret. A quoted one keeps its quotes.

    >>> public_text("CREATE USER etl PASSWORD 'x y'")
    "CREATE USER etl PASSWORD '***'"
    """
    if not may_hold_secret(text):
        return text
    text = _ORACLE_USER.sub(HIDDEN, _USER.sub(f"{HIDDEN}@", text))
    for pattern in _IN_TEXT:
        text = pattern.sub(_hidden, text)
    return text


def public_json(value: Any) -> Any:
    """Decoded JSON, with ``***`` for what a key, a sibling ``name`` or a preceding item calls secret."""
    if isinstance(value, str):
        return public_text(value)
    if isinstance(value, list):
        flagged = [False, *(isinstance(item, str) and bool(_FLAG.fullmatch(item)) for item in value)]
        if len(value) == 2 and isinstance(value[0], str) and _KEY.search(value[0]):
            return [public_text(value[0]), HIDDEN]
        return [HIDDEN if hide else public_json(item) for hide, item in zip(flagged, value, strict=False)]
    if not isinstance(value, dict):
        return value
    is_pair = any(_KEY.search(label) for key in ("name", "key") if isinstance(label := value.get(key), str))
    return {
        public_text(key): HIDDEN
        if item and item is not True and (_KEY.search(key) or (is_pair and key == "value"))
        else public_json(item)
        for key, item in value.items()
    }


def _hidden(match: re.Match[str]) -> str:
    quote = match[0][-1] if match[0][-1] in "'\"" else ""
    return f"{match[1]}{quote}{HIDDEN}{quote}"
