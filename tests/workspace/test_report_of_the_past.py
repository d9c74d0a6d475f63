from tests.pipelines import scanned_shop


def test_a_report_keeps_to_the_past_only_until_the_next_scan(tmp_path):
    shop = scanned_shop(tmp_path)
    for _ in range(2):
        shop.scan()
    shop.workspace.why(before=1, after=2)
    assert shop.workspace.report(tmp_path / "why.html").metadata.context["after_snapshot"] == 2
    shop.execute("UPDATE totals SET total = 0")
    shop.scan()
    assert shop.workspace.report(tmp_path / "why.html").metadata.context["after_snapshot"] == 4
