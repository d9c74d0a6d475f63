import pytest

from tests.pipelines import rows_of, shop


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    built = shop(tmp_path_factory.mktemp("selection"))
    built.execute('CREATE TABLE "c++ notes" (x INT)')
    return built


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        (["main.RAW"], ["raw"]),
        (["co*t?"], ["counts"]),
        (["+totals"], ["raw", "staged", "totals"]),
        (["1+totals"], ["staged", "totals"]),
        (["raw+1"], ["raw", "staged"]),
        (["+sta*+"], ["counts", "raw", "staged", "totals"]),
        (["raw counts", "totals+"], ["counts", "raw", "totals"]),
        (["c++ notes"], ["c++ notes"]),
    ],
)
def test_a_selector_takes(pipeline, selectors, expected):
    result = pipeline.run("scan", "--format", "json", "--select", *selectors)
    assert result.exit_code == 0
    assert [row["dataset"].split(".")[-1] for row in rows_of(result)] == expected


@pytest.mark.parametrize("selector", ["+totls", "raw totls*", "", "+"])
def test_a_selector_that_takes_nothing_is_refused(pipeline, selector):
    result = pipeline.run("scan", "--select", selector)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "shop.main.totals" in result.stderr


def test_what_is_not_selected_is_not_removed_and_hides_no_change(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    pipeline.execute("UPDATE totals SET total = 0")
    assert "3 not selected" in pipeline.run("scan", "--select", "raw").stdout
    why = pipeline.workspace.why()
    assert (set(why.batch["status"].to_pylist()), why.exit_code) == ({"SAME", "UNKNOWN"}, 0)
    pipeline.scan()
    assert pipeline.roles() == {"totals": "ENTRY_POINT UNEXPLAINED"}
