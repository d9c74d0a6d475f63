"""Every place that takes a pattern of names takes the same datasets for it."""

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.config.check import to_config
from pipewhy_arrow.config.dataset_settings import settings_for
from pipewhy_arrow.ledger.selectors import NamedGraph
from pipewhy_arrow.sources.dataset import is_wanted

NAMES = ["shop.main.Raw_Orders", "shop.main.raw_items", "shop.main.draw_x", "shop.RAW_zone.t", "sales[1]"]


@pytest.mark.parametrize(
    ("pattern", "taken"),
    [
        ("raw_*", {"shop.main.Raw_Orders", "shop.main.raw_items", "shop.RAW_zone.t"}),
        ("MAIN.raw_?rders", {"shop.main.Raw_Orders"}),
        ("raw_orders", {"shop.main.Raw_Orders"}),
        ("sales[1]", {"sales[1]"}),
    ],
)
def test_patterns_agree(pattern, taken):
    config = to_config({"datasets": {pattern: {"retain": "sketch"}}})
    assert NamedGraph(NAMES, NAMES, [], []).select([pattern]) == taken
    assert {name for name in NAMES if is_wanted(name, [pattern], [])} == taken
    assert {name for name in NAMES if not is_wanted(name, [], [pattern])} == taken
    assert {name for name in NAMES if settings_for(config, name).retain == "sketch"} == taken


def test_an_excluded_table_is_not_read_in_another_case(tmp_path):
    for name in ("Raw_Orders", "orders"):
        (tmp_path / f"{name}.csv").write_text("id\n1\n")
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "."\nexclude = ["raw_*"]\n')
    assert Workspace(tmp_path).scan().batch["dataset"].to_pylist() == ["orders"]
