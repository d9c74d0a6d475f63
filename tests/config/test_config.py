import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from pipewhy_arrow.capture.captured import Partitioning
from pipewhy_arrow.config.file import find_root, load_config
from pipewhy_arrow.config.sections import Config, Section
from pipewhy_arrow.config.values import parse_partition_by
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limits import CONFIG_FILE

REPO = Path(__file__).parents[2]
FULL = (REPO / "fixtures/config/full.toml").read_text("utf-8")
REFUSED = tomllib.loads((REPO / "fixtures/config/refused.toml").read_text("utf-8"))["cases"]
DOCS = (REPO / "docs/config.md").read_text("utf-8")


def load(folder, content):
    (folder / "pipewhy.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(folder)


@pytest.mark.parametrize(
    "text", [FULL, "\ufeff" + FULL, FULL.replace("\n", "\r\n")], ids=["lf", "bom", "crlf"]
)
def test_every_key_loads_as_written(tmp_path, text):
    config = load(tmp_path, text)
    assert config == msgspec.convert(tomllib.loads(FULL), Config)
    assert config.sources[1].uri == "${DATA}/exports"


def test_every_section_is_optional(tmp_path):
    assert load(tmp_path, "") == Config()


def test_one_text_is_a_list_of_one(tmp_path):
    assert load(tmp_path, "[datasets.a]\nkey = 'id'").datasets["a"].key == ("id",)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case["says"])
def test_a_mistake_is_named_with_a_next_step(tmp_path, case):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, case["config"])
    assert case["says"] in str(caught.value)
    assert caught.value.hint
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (FULL.encode("utf-16"), "not UTF-8"),
        (FULL.encode("cp1252"), "not UTF-8"),
        (b"#" * (CONFIG_FILE.most + 1), "over the limit"),
        (b"a = " + b"[" * 5000, "levels of nesting"),
    ],
    ids=["utf-16", "cp1252", "huge", "deep"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, says):
    with pytest.raises(ConfigError, match=says):
        load(tmp_path, content)


def test_the_nearest_config_above_is_the_root(tmp_path):
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "pipewhy.toml").touch()
    (tmp_path / "a/pipewhy.toml").touch()
    assert find_root(tmp_path / "a/b/c") == tmp_path / "a"
    with pytest.raises(ConfigError, match="does not exist"):
        find_root(tmp_path / "typo")


@pytest.mark.parametrize("read", [find_root, load_config])
def test_no_config_points_to_init(tmp_path, read):
    with pytest.raises(ConfigError, match="pipewhy init"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "column", "grain"),
    [
        ("day", "day", None),
        (" Month ( order date ) ", "order date", "month"),
        ("hour(at (utc))", "at (utc)", "hour"),
    ],
)
def test_partition_by(text, column, grain):
    assert parse_partition_by(text) == Partitioning((column,), grain)


@pytest.mark.parametrize("text", [" ", "month()", "month( )", "month(d", "week(d)"])
def test_bad_partition_by(text):
    with pytest.raises(ConfigError, match="partition_by cannot be"):
        parse_partition_by(text)


def test_the_manual_has_every_key():
    keys = {key for kind in Section.__subclasses__() if kind is not Config for key in kind.__struct_fields__}
    assert set(re.findall(r"^\| `(\w+)` \|", DOCS, re.MULTILINE)) == keys
