"""Mask credentials. Every text from outside passes through here before it is stored or shown.

- ``mask_sql``: SQL, dbt templates and Python models. It masks only what is plainly a credential,
  because a masked literal hides an edit and stops replay. ``is_masked`` tells whether it did.
- ``mask_text`` and ``mask_json``: events, statements and notes. These err the other way.
- ``mask_message``: errors, labels and the ledger's other texts, which often name a column such as ``token``.
- ``mask_name``: a dataset's name or namespace, which must stay the same whoever logs in.
- ``mask_uri`` and ``uri_passwords``: a source's ``uri`` in the config.

A credential is found by its shape, or by the words around it. In each pattern, the group ``secret``
is what goes. Patterns are compiled on first use, since most scans need none of them.
"""

import re
from collections.abc import Iterable
from typing import Any, Final

HIDDEN: Final = "***"

BACKSLASH_DIALECTS: Final = frozenset(
    {"bigquery", "clickhouse", "databricks", "doris", "hive", "mysql", "redshift", "snowflake"}
    | {"spark", "spark2", "starrocks"}
)
"""The SQL dialects in which a backslash can escape a quote."""

# How the name of a credential ends. The second list is too wide for a comparison or a uri.
_NAME: Final = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|signature|(?<![a-z])sig|(?<=\.)pass"
    r"|(?:access|account|api|private|secret|encryption|master|sas|fernet|signing)[_. -]?key)"
)
_WIDE_NAME: Final = rf"(?:{_NAME}(?:(?<=key)[_.-]?id)?|credentials?|authorization|cookie|(?<=[_-])pass)"
_KEY: Final = rf"(?i){_WIDE_NAME}(?:$|[_.-](?:value|json|string|text|b64|base64|\d+)$)|account\.key\.|\.sas\."

# A query may compare a column such as token or account_key with an ordinary value. These names are not such.
_NAME_IN_QUERY: Final = (
    r"(?i)(?:^|\.)(?:password|(?:\w+_)?(?:secret_access_key|secret_key|client_secret|api_key)"
    r"|(?:aws|azure_sas|session|s3_session|access|bearer)_token|master_key)$"
)
_QUERY_WORDS: Final = frozenset({"select", "where", "join", "update", "merge", "case"})

_CALL: Final = r"\{\{ *\w+\([^{}]{0,256}\}\}"  # A Jinja call, whose own quotes do not end a literal.
_QUOTED: Final = rf"""'(?:{_CALL}|[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.)*+"|\$\$.{{0,4096}}?\$\$"""
_NESTED: Final = r"""''[^']+''|\\'[^']*\\'|\\"[^"]*\\\""""  # Quoted text inside quoted text.
_ARGUMENT: Final = rf"""(?P<secret>{_NESTED}|'[^'\s]+'|"[^"\s]+"|[^\s'"\\]+)"""
_MYSQL: Final = r"\b(?:mysql|mariadb|sshpass)[\w-]*"
_SAME_COMMAND: Final = r"(?:[^\n|;]|(?<=\\)\n){0,1000}?\s"
# The last @ ends the password, because people leave @ and / in one unescaped. A port is no password.
_URL_LOGIN: Final = (
    r"""(?<=://)[^\s/:@'"]*:(?!\d+[/;?][^\s'"@]*+(?!@[\w.-]+(?::\d+)?/))(?P<secret>[^\s'"]{1,512})@"""
)
_ORACLE_LOGIN: Final = r"(?:(?<=:thin:)|(?<=:oci:))[^\s/@]{1,512}/(?P<secret>[^\s@]{1,512})(?=@)"
_URL_TOKEN: Final = r"(?<=https://)(?P<secret>[\w-]+)@"
_URL_CODE: Final = r"""(?i)[/\w]\?(?:[^\s?'"]{0,512}?&)??code=(?P<secret>[^\s&;'"%{\\][^\s&;'"\\]*)"""

# Keys of AWS, Google, Stripe, Square, GitHub, GitLab, Slack, SendGrid, Databricks and model hosts.
_KEY_PREFIX: Final = (
    r"A[KS]IA(?=[A-Z0-9]{16}\b)|AIza(?=[\w-]{35})|(?:[sr]k_(?:live|test)_|whsec_)(?=[^\W_]{8})|xox[abeprs]-(?=[\w-]{10})"
    r"|(?:ya29\.|GOCSPX-|sq0(?:atp|csp)-|gh[opsur]_|github_pat_|glpat-|sk-(?:ant|proj)-)(?=[\w.-]{16})"
    r"|SG\.(?=[\w-]{16,32}\.[\w-]{16})|dapi(?=[0-9a-f]{32})|sk-(?=[^\W_]{32})|eyJ(?=[\w-]{8,512}\.eyJ)"
)
_KEY_SHAPE: Final = rf"(?<![^\W_])(?:{_KEY_PREFIX})(?P<secret>[\w.-]*\w)"
_MASKED_KEY: Final = r"\b(?:" + re.sub(r"\(\?=[^)]*\)", "", _KEY_PREFIX) + r")\*\*\*"

# Forms that are a credential wherever they stand, even in a query.
_ANYWHERE: Final = (
    _URL_LOGIN,
    _ORACLE_LOGIN,
    _URL_CODE,
    _KEY_SHAPE,
    r"\b[\w.-]{1,64}:(?P<secret>[^\s@:]{1,512})(?=@(?:tcp|unix)\()",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<secret>[^-']+)",
    rf"{_MYSQL}{_SAME_COMMAND}-p(?:(?<=sshpass -p) +)?{_ARGUMENT}",
    rf"""\bcurl\b{_SAME_COMMAND}(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+)(?:\\?['"])?[^\s:]*:"""
    r"""(?P<secret>[^\s'"\\]+)""",
    rf"(?i)(?<![\w-])--[\w-]{{0,64}}?{_WIDE_NAME}(?:=| +(?!-)){_ARGUMENT}",
    r"""(?i)(?:authorization["']?\s*[:=]\s*["']?(?:basic|token|bearer) +|\bbearer +(?=[\w.~+/=-]{20}))"""
    r"(?P<secret>[\w.~+/=-]{8,})",
    rf"""(?i)\b(?:env_var|var|getenv|option|config|set)\(\s*["'][\w.-]{{0,128}}?{_NAME}["']\s*,\s*"""
    rf"(?P<secret>{_QUOTED})",
)
_IN_LITERAL: Final = (
    rf"""(?i){_NAME}=(?P<secret>{_NESTED}|[^\s;&'"%{{\\][^\s;&'"]*)""",
    rf"(?i)(?:{_NAME}|identified\s+by)\s*(?:=\s*)?(?P<secret>{_NESTED})",
    rf"""(?i){_NAME}"\s*:\s*(?P<secret>"[^"]+")""",
)
_IN_PROSE: Final = (
    r"(?i)\bbearer +(?P<secret>[\w.~+/=-]{8,})",
    rf"""(?is)(?:{_WIDE_NAME}(?:["']?\s*(?:=>|[=:])\s*|["']\s+|\s+)|identified\s+by\s+)"""
    rf"(?P<secret>{_NESTED}|{_QUOTED})",
    rf"""(?i)(?:{_WIDE_NAME}(?:=|: +| += +)|identified\s+by\s+)(?P<secret>\{{[^}}]*\}}|[^\s&;,'"()]+)""",
)
_CREATE_SECRET: Final = (
    r"(?is)(\bcreate\s+(?:or\s+replace\s+)?(?:persistent\s+|temp(?:orary)?\s+)?secret\b)"
    # An atomic group, since Python before 3.11.5 loses its place in a possessive one like this.
    rf"((?>(?:\{{\{{.{{0,512}}?\}}\}}|(?<=[\s=:\w])(?:{_NESTED}|{_QUOTED})|[^;)])*))"
)
_SECRET_OPTION: Final = (
    r"(?is)(?<![\w'\"])(?:key_id|connection_string|secret_string|\w*(?:secret|token|password|key))"
    rf"""(?:\s*=\s*|\s+|(?=['\\]))(?P<secret>{_NESTED}|{_QUOTED}|[^\s,;()'"{{]++(?=\s*(?:,|\Z)))"""
)

_HINTS: Final = (
    *("pass", "pwd", "secret", "token", "credential", "authorization", "cookie", "sig", "key", ".sas."),
    *("bearer", "curl", "identified", "@", "\\u", "mysql", "mariadb", "code="),
    *(
        "akia",
        "asia",
        "aiza",
        "k_live_",
        "k_test_",
        "whsec_",
        "xox",
        "ya29.",
        "gocspx-",
        "sq0",
        "github_pat_",
    ),
    *("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "glpat-", "sk-", "sg.", "dapi", "eyj"),
)


def may_hold_secret(text: str) -> bool:
    """A quick test that passes over most text, JSON included. It never says no to a secret."""
    return any(map(text.lower().__contains__, _HINTS))


def mask_sql(sql: str, dialect: str) -> str:
    """``sql`` with ``***`` for each credential. ``dialect`` may also be "python".

    >>> mask_sql("FROM postgres_scan('host=db password=abc', 'public', 't') WHERE token = 'ETH'", "duckdb")
    "FROM postgres_scan('host=db password=***', 'public', 't') WHERE token = 'ETH'"
    """
    if not may_hold_secret(sql):
        return sql
    sql = _mask_anywhere(sql)
    return _mask_literals(sql, dialect) if re.search(rf"(?i){_WIDE_NAME}|identified|bearer", sql) else sql


def is_masked(sql: str, dialect: str) -> bool:
    """Whether ``mask_sql`` took something out of ``sql``, so that it is no longer the SQL that ran.

    Stars that the author wrote do not count, and nor does a comment.

    >>> is_masked("SELECT f(api_key => '***')", "duckdb"), is_masked("SELECT '***' || tail", "duckdb")
    (True, False)
    """
    if HIDDEN not in sql:
        return False
    code = re.sub(_piece(dialect in BACKSLASH_DIALECTS), lambda m: " " if m["comment"] else m[0], sql)
    # Stars stand for a secret if any other text in their place would be masked.
    probe = code.replace(HIDDEN, "x" * 24)
    return HIDDEN in mask_sql(probe, dialect) or bool(re.search(_MASKED_KEY, code))


def mask_text(text: str) -> str:
    """Any text, with ``***`` for each secret. A quoted one keeps its quotes.

    >>> mask_text("CREATE USER etl PASSWORD 'x y'"), mask_text("mysql -uetl -ps3cret shop")
    ("CREATE USER etl PASSWORD '***'", 'mysql -uetl -p*** shop')
    """
    if not may_hold_secret(text):
        return text
    if "@" in text:
        text = re.sub(_ORACLE_LOGIN, HIDDEN, re.sub(_URL_LOGIN, f"{HIDDEN}@", _mask((_URL_TOKEN,), text)))
    return _mask(_IN_PROSE, _mask_anywhere(text))


def mask_message(text: str) -> str:
    """Text that people read, with ``***`` for what is plainly a credential. Other words stay.

    >>> mask_message("No column 'token' in https://app.example/run?code=abc")
    "No column 'token' in https://app.example/run?code=***"
    """
    if not may_hold_secret(text):
        return text
    if not re.search(r"[\s=@]", text):
        return _mask((_KEY_SHAPE,), text)
    return _mask(_IN_LITERAL, _mask_anywhere(text))


def mask_json(value: Any) -> Any:
    """Decoded JSON, with ``***`` for what a key, a sibling ``name`` or a preceding item calls secret."""
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and re.search(_KEY, value[0]):
            return [mask_text(value[0]), HIDDEN]
        return _mask_arguments(value)
    if not isinstance(value, dict):
        return value
    labels = (label for key in ("name", "key") if isinstance(label := value.get(key), str))
    is_pair = any(re.search(_KEY, label) for label in labels)
    return {
        mask_text(key): HIDDEN
        if item and item is not True and (re.search(_KEY, key) or (is_pair and key == "value"))
        else mask_json(item)
        for key, item in value.items()
    }


def mask_name(name: str) -> str:
    """A namespace or a name, without the user and password or the secret parameters of a URL.

    >>> mask_name("postgres://etl:s3cret@db:5432"), mask_name("abfss://box@lake")
    ('postgres://db:5432', 'abfss://box@lake')
    """
    if "@" in name:
        for login in (_URL_LOGIN, _URL_TOKEN, _ORACLE_LOGIN):
            name = re.sub(login, "", name)
    if "=" in name:
        parameter = rf"(?i)[?&;][\w.-]{{0,64}}?{_WIDE_NAME}=(?P<secret>\{{[^}}]*\}}|[^&;\s]+)"
        name = _mask((parameter, _URL_CODE), name)
    return _mask((_KEY_SHAPE,), name)


def mask_uri(uri: str) -> str:
    """A uri of the config as it was written, with ``***`` for a password that is not a ``${VARIABLE}``.

    >>> mask_uri("postgresql://app:hunter2@${HOST}/shop")
    'postgresql://app:***@${HOST}/shop'
    """
    # Each is sought in the original, because hiding one could hide the @ or = that marks another.
    literal = (match for match in uri_passwords(uri) if not re.fullmatch(r"\$\{\w+\}", match["secret"]))
    shown, position = [], 0
    for start, end in sorted(match.span("secret") for match in literal):
        if start >= position:
            shown += [uri[position:start], HIDDEN]
        position = max(position, end)
    return "".join(shown) + uri[position:]


def uri_passwords(text: str) -> list[re.Match[str]]:
    """Each password of a uri, or of a message that repeats one, as the group ``secret``."""
    if "=" not in text and "@" not in text:
        return []
    patterns = (
        rf"""(?i){_NAME} *= *(?P<secret>'[^']*'|"[^"]*"|[^\s&'"]+)""",
        # At the start of a uri the password may have spaces, and some drivers take no scheme.
        r"\A(?:[\w+.-]+://[^\s/:]*:|(?!jdbc:)[\w.@-]+:(?![/\\\s])(?!\w+://))(?P<secret>.+)(?=@)",
        # A word with no @ is matched whole, without a secret, so that it is searched only once.
        r"://?[^\s/:]*:(?:(?P<secret>\S+)(?=@)|\S*)",
        _ORACLE_LOGIN,
        _URL_CODE,
    )
    return [match for pattern in patterns for match in re.finditer(pattern, text) if match["secret"]]


def _mask(patterns: Iterable[str], text: str) -> str:
    for pattern in patterns:
        text = re.sub(pattern, _without_secret, text)
    return text


def _without_secret(match: re.Match[str]) -> str:
    start, end = (at - match.start() for at in match.span("secret"))
    return match[0][:start] + _stars(match["secret"]) + match[0][end:]


def _stars(secret: str) -> str:
    """Stars in the secret's own quotes. An empty text, or Jinja that fetches the secret, is none."""
    quote = next((q for q in ("''", "\\'", '\\"', "$$", "'", '"') if secret.startswith(q)), "")
    if secret in ("''", '""') or re.match(r"\{\{\s*(?:[\w.]+\s*(?:\(|\}\})|$)", secret[len(quote) :]):
        return secret
    return f"{quote}{HIDDEN}{quote}"


def _mask_anywhere(text: str) -> str:
    text = re.sub(_CREATE_SECRET, lambda match: match[1] + _mask((_SECRET_OPTION,), match[2]), text)
    return _mask(_ANYWHERE, text)


def _mask_arguments(items: list[Any]) -> list[Any]:
    """A list that may be a command line, where an item is a secret because of those before it."""
    masked, before, takes_p = [], "", False
    for item in items:
        text = item if isinstance(item, str) else ""
        if re.fullmatch(rf"(?i)--?[\w.-]*{_WIDE_NAME}", before) or (takes_p and before == "-p"):
            masked.append(HIDDEN)
        elif takes_p and re.match(r"-p.", text):
            masked.append(f"-p{HIDDEN}")
        elif ":" in text and (
            re.fullmatch(r"-[a-zA-Z]*[uU]|--user", before) or re.match(r"-u|--user=", text)
        ):
            masked.append(f"{text.partition(':')[0]}:{HIDDEN}")
        else:
            masked.append(mask_json(item))
        before, takes_p = text, takes_p or bool(re.search(f"{_MYSQL}$", text))
    return masked


def _piece(backslash: bool) -> re.Pattern[str]:
    """Splits SQL. What is opened and never closed runs to the end, so nothing is searched twice."""
    escaped = rf"'(?:{_CALL}|[^'\\]|\\.|'')*+'?"
    single = escaped if backslash else rf"(?<=\b[eE]){escaped}|'(?:{_CALL}|[^']|'')*+'?"
    return re.compile(
        r"(?s)(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z)|\{#.*?(?:#\}|\Z))"
        rf"""|(?P<quoted>{single}|"(?:[^"\\]|\\.)*+"?|\$\$.*?(?:\$\$|\Z))"""
        r"|(?P<word>[\w.]+)|\{[{%]|[%}]\}|\S"
    )


def _mask_literals(sql: str, dialect: str) -> str:
    """Mask each literal that follows the name of a credential, and the credentials inside the others."""
    in_sql, in_code = _piece(dialect in BACKSLASH_DIALECTS), _piece(True)
    parts: list[str] = []
    done, name, sign, in_query, in_jinja = 0, "", "", False, False
    while match := (in_code if in_jinja or dialect == "python" else in_sql).search(sql, done):
        piece, end = match[0], match.end()
        is_setting = in_jinja or dialect == "python" or not in_query
        if match["comment"]:
            body = piece.removesuffix("*/").removesuffix("#}")
            piece = mask_text(body) + piece[len(body) :]
        elif match["quoted"]:
            is_value = is_setting or piece[0] != '"'
            if is_value and _names_secret(name, sign, is_setting):
                name, piece = "", _stars(piece)
            else:
                name, piece = piece, _mask_inside(piece, dialect)
            sign = ""
        elif piece in ("=", ":", ">"):
            sign += piece
        elif not in_query and not in_jinja and sign == "=" and "." in name and re.search(_KEY, name):
            # Spark and Hive take a property's value without quotes.
            if dialect != "python" and (bare := re.compile(r"[^\s;{$][^\s;]*").match(sql, match.start())):
                piece, end = HIDDEN, bare.end()
            name = sign = ""
        else:
            word = piece.lower()
            name, sign = "password" if (name, word) == ("identified", "by") else word, ""
            in_jinja = word in ("{{", "{%") or (in_jinja and word not in ("}}", "%}"))
            in_query = (word in _QUERY_WORDS and not in_jinja) or (in_query and word != ";")
        parts += (sql[done : match.start()], piece)
        done = end
    return "".join(parts) + sql[done:]


def _names_secret(name: str, sign: str, is_setting: bool) -> bool:
    """Whether ``name``, a word or quoted text, says that the literal after ``sign`` is a credential."""
    bare = name.strip("'\"")
    if sign not in ("", "=", ":", "=>", ":=") or (bare != name and (not sign or " " in bare)):
        return False
    return bool(re.search(_KEY if is_setting or sign in ("", "=>", ":=") else _NAME_IN_QUERY, bare))


def _mask_inside(quoted: str, dialect: str) -> str:
    """A literal may hold a connection string. Double quotes and dollars may hold SQL, such as a dbt hook."""
    quote = "$$" if quoted[0] == "$" else quoted[0]
    inner = quoted[len(quote) :].removesuffix(quote)
    masked = _mask(_IN_LITERAL, inner)
    if quote != "'" and "'" in masked:
        masked = _mask_literals(masked, "" if dialect == "python" else dialect)
    return quote + masked + quoted[len(quote) + len(inner) :]
