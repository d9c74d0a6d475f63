import tomllib

import pytest

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.config.check import to_config
from pipewhy_arrow.config.dataset_settings import DatasetSettings, check_sections, settings_for
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import NotFoundError

CONFIG = to_config(
    tomllib.loads("""
    workspace = { retain = "fingerprint", ignore_columns = ["at"] }
    [datasets]
    "main.raw_orders" = { key = ["id"], ignore_columns = ["at", "note"] }
    raw_orders = { key = ["other"], expect = "same", mode = "ordered" }
    "raw_*" = { expect = "any", retain = "rows", partition_by = "day(d)" }
    "*_log" = { retain = "auto" }
    "sales[1]" = { expect = "any" }
    """)
)


def test_the_most_specific_section_wins_and_ignored_columns_add_up():
    capture = CaptureSettings(("id",), ("at", "note"), Partitioning(("d",), "day"), Mode.ORDERED)
    assert settings_for(CONFIG, "shop.main.RAW_ORDERS") == DatasetSettings(capture, "rows", "same")


def test_a_later_glob_wins():
    assert settings_for(CONFIG, "shop.main.raw_log").retain == "auto"


def test_a_section_matches_whole_parts_of_a_name():
    expected = DatasetSettings(CaptureSettings(ignore_columns=("at",)), "fingerprint", None)
    assert settings_for(CONFIG, "shop.main.draw_orders") == expected


def test_a_name_may_look_like_a_glob():
    assert settings_for(CONFIG, "sales[1]").expect == "any"


def test_a_plain_section_applies_only_to_its_best_match():
    scanned = NameIndex(["raw_orders", "shop.old.raw_orders"])
    assert [settings_for(CONFIG, name, scanned).expect for name in scanned.names] == ["same", "any"]


def test_unused_sections_are_listed():
    assert check_sections(CONFIG, ["shop.main.raw_orders"]) == ["*_log", "sales[1]"]


def test_an_ambiguous_section_lists_the_candidates():
    with pytest.raises(NotFoundError, match=r'datasets."raw_orders".*a\.raw_orders or b\.raw_orders'):
        check_sections(CONFIG, ["a.raw_orders", "b.raw_orders"])


def test_a_zero_overrides_a_tolerance_and_open_partitions():
    config = to_config(
        tomllib.loads("""
        workspace = { float_tolerance = 1e-9 }
        [datasets]
        "raw_*" = { expect = "append", open_partitions = 3, retain = "sketch" }
        raw_exact = { open_partitions = 0, float_tolerance = 0 }
        """)
    )
    found = [settings_for(config, name) for name in ("mart", "raw_orders", "raw_exact")]
    assert [(each.expect, each.retain, each.open_partitions, each.float_tolerance) for each in found] == [
        (None, "auto", 1, 1e-9),
        ("append", "sketch", 3, 1e-9),
        ("append", "sketch", 0, 0),
    ]
