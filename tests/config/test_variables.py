import pytest

from pipewhy_arrow.config.variables import conceal, expand
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.secrets import mask_uri


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in {
        "DATA": "/srv/lake/",
        "PW": "p@ss w0rd",
        "ENV": "dev",
        "LOOP": "${DATA}",
        "EMPTY": "",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("UNSET", raising=False)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${DATA}${ENV}.db", "/srv/lake/dev.db"),
        ("${LOOP}", "${DATA}"),
        ("$DATA/$", "$DATA/$"),
        ("a${EMPTY}", "a"),
    ],
)
def test_expand(text, expanded):
    assert expand(text) == expanded


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a/${UNSET}", "UNSET.*not set"),
        ("${EMPTY}/a", "empty"),
        ("${PW:-hunter2}", "no defaults"),
        ("${A", "name"),
    ],
)
def test_a_variable_that_cannot_be_expanded(text, says):
    with pytest.raises(ConfigError, match=says) as caught:
        expand(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("uri", "public"),
    [
        ("postgresql://app:hunter2@db/shop", "postgresql://app:***@db/shop"),
        ("postgresql://app:a@b/c@db/shop", "postgresql://app:***@db/shop"),
        ("postgresql://app:${PW}@db/shop", "postgresql://app:${PW}@db/shop"),
        ("md:shop?motherduck_token=abc&mode=x", "md:shop?motherduck_token=***&mode=x"),
        ("host=db password = 'a b' user=app", "host=db password = *** user=app"),
        ("postgresql://app:two words@db/shop", "postgresql://app:***@db/shop"),
        ("postgresql://app:token=x@db/shop", "postgresql://app:***"),
        ("postgresql://db:5432/shop?password=a@b", "postgresql://db:***"),
        ("app:hunter2@tcp(db:3306)/shop", "app:***@tcp(db:3306)/shop"),
        ("C:\\me@work\\a.db", "C:\\me@work\\a.db"),
        ('PWD="a b"', "PWD=***"),
        ("data/me@work/design=2/*.csv", "data/me@work/design=2/*.csv"),
    ],
)
def test_public_uri(uri, public):
    assert mask_uri(uri) == public


@pytest.mark.parametrize(
    ("template", "message", "shown"),
    [
        ("${DATA}/a.db", "No /srv/lake/a.db here", "No ${DATA}/a.db here"),
        ("${DATA}/a.db", "Cannot list /srv/lake", "Cannot list ${DATA}"),
        ("x://u:${PW}@h", "bad p%40ss%20w0rd or 'p@ss w0rd'", "bad ${PW} or '${PW}'"),
        ("x://u:hunter2@h", "hunter2 was refused", "*** was refused"),
        ("${ENV}.db", "the device has no dev table", "the device has no ${ENV} table"),
        ("a${EMPTY}.db", "Line 1.", "Line 1."),
    ],
)
def test_conceal(template, message, shown):
    assert conceal(message, template) == shown
    assert conceal(shown, template) == shown
