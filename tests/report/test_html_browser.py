"""The report in Chromium. Every page must open with no console error and no request but its own file."""

import shutil
from itertools import combinations

import pytest

from tests.pipelines import RECORDING, Pipeline, demo_copy, shop
from tests.report.html_pages import generated, layers, written
from tests.services import missing, need

FLAGS = (
    "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
)
MARKUP = "</script><img src=x onerror=alert(1)>'&amp;{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    need("playwright")
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        missing("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS.split())


@pytest.fixture
def visit(browser):
    pages, faults = [], []

    def open_page(path, width=1440, height=1000, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        pages.append(page)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Reports after the first scan, after a quiet run, and after a changed cell and an edit."""
    pipeline, reports = shop(tmp_path_factory.mktemp("shop"), RECORDING), {}
    for name in ("first", "quiet", "broken"):
        if name == "broken":
            pipeline.execute("UPDATE raw SET amount = 4000 WHERE id = 4")
            pipeline.write(counts="SELECT count(*) + 1 AS n FROM staged")
            pipeline.build()
        pipeline.scan()
        pipeline.workspace.why()
        reports[name] = written(pipeline).rename(pipeline.root / f"{name}.html")
    return reports


def node(page, name):
    return page.locator(f'.node[aria-label^="{name}:"]')


def labels(page, selector=".node"):
    return page.locator(selector).evaluate_all("all => all.map(each => each.ariaLabel)")


def boxes(page):
    return page.locator(".node .ring").evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")


def overlap(page):
    return any(
        a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
        for a, b in combinations(boxes(page), 2)
    )


def datasets_drawn(page):
    """A group counts for its members."""
    return sum(int(each.split()[1].replace(",", "")) if each[0] == "+" else 1 for each in labels(page))


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel")


def search(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def test_click_search_pan_and_zoom(visit, story):
    page = visit(story["broken"])
    assert page.inner_text("#panel h3") == "raw"
    node(page, "totals").click()
    panel = page.inner_text("#panel")
    assert all(text in panel for text in ("totals", "Changed downstream", "1 modified", "Incident 1"))
    assert labels(page, "#panel button") == ["staged: Changed downstream"]
    page.fill("#search", "STAG")
    page.get_by_role("option").click()
    assert page.inner_text("#panel h3") == "staged"
    page.fill("#search", "nothing")
    assert page.inner_text("#status") == "0 matches"

    start = node(page, "totals").bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] - 30, start["y"] + 20, steps=2)
    page.mouse.up()
    assert node(page, "totals").bounding_box()["x"] == pytest.approx(start["x"] - 50, abs=1)
    assert page.inner_text("#panel h3") == "staged"
    page.click("#zoom-in")
    assert node(page, "totals").bounding_box()["width"] > start["width"] * 1.2
    page.keyboard.down("Control")
    page.mouse.move(start["x"], start["y"])
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert node(page, "totals").bounding_box()["width"] < start["width"] * 1.1
    page.click("#fit")
    assert node(page, "totals").bounding_box() == pytest.approx(start, abs=1)


def test_keyboard_alone(visit, story):
    page = visit(story["broken"])
    for _ in range(25):
        page.keyboard.press("Tab")
        if focused(page) == "raw: Entry point":
            break
    assert node(page, "raw").locator(".ring").evaluate("e => getComputedStyle(e).strokeWidth") == "3.5px"
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#panel h3") == "staged"
    width = boxes(page)[0]["width"]
    page.keyboard.press("-")
    assert boxes(page)[0]["width"] < width
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert (focused(page), page.inner_text("#panel h3")) == ("raw: Entry point", "raw")


def test_all_but_the_picture_needs_no_script_and_fits_a_phone(visit, story):
    page = visit(story["broken"], width=360, java_script_enabled=False)
    assert page.inner_text("h1") == "2 entry points between scan 2 and scan 3"
    assert page.locator("#change-0 del, #change-0 ins").all_inner_texts() == ["40", "4000"]
    assert "count(*) + 1" in page.inner_text("#changes pre .after").lower()
    assert "raw" in page.inner_text("#incident-1")
    assert not page.is_visible("#explorer")
    assert visit(story["broken"], width=360).evaluate("document.documentElement.scrollWidth") == 360


def test_the_theme_follows_the_system_until_it_is_switched(visit, story):
    page = visit(story["quiet"], color_scheme="dark")
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(red) < 50
    page.click("#theme")
    assert page.evaluate(red) > 200


@pytest.mark.parametrize(
    ("name", "headline", "caption"),
    [("first", "Scan 1 is the first", "Not compared"), ("quiet", "No change between", "Unaffected")],
)
def test_nothing_to_report(visit, story, name, headline, caption):
    page = visit(story[name])
    assert page.inner_text("h1").startswith(headline)
    assert sorted(labels(page)) == [f"{each}: {caption}" for each in ("counts", "raw", "staged", "totals")]


def test_names_and_values_stay_text_and_exact(visit, tmp_path):
    pipeline, name = Pipeline(tmp_path, RECORDING), f'"{MARKUP}""\u202e\x1b"'
    shown, long = f'{MARKUP}"\\u202e\\x1b', "12345678901234567890123456.000000000"
    pipeline.execute(f"CREATE TABLE {name} (id INT PRIMARY KEY, {name} TEXT, u UBIGINT, d DECIMAL(38, 10))")
    pipeline.execute(f"INSERT INTO {name} VALUES (1, NULL, {2**64 - 2}, '{long}1')")
    pipeline.scan(MARKUP)
    cell = MARKUP.replace("'", "''")
    pipeline.execute(f"UPDATE {name} SET {name} = '{cell}\u202e', u = u + 1, d = '{long}2'")
    pipeline.scan()
    pipeline.workspace.why()
    path = written(pipeline)
    assert not {"\u202e", "\x1b"} & set(path.read_text())
    page = visit(path)
    search(page, "onerror")
    assert "<img src=x onerror=alert(1)>" in page.inner_text("#panel h3")
    assert shown in page.inner_text("#panel dl")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.locator("del").all_inner_texts() == ["NULL", str(2**64 - 2), f"{long}1"]
    assert page.locator("ins").all_inner_texts() == [f"{MARKUP}\\u202e", str(2**64 - 1), f"{long}2"]
    assert "No lineage links these datasets" in page.inner_text("#lineage")


def test_long_names_can_be_told_apart_and_stay_in_their_boxes(visit, tmp_path):
    names = ["finance_dashboard", "stg_stripe__payments_daily", "stg_stripe__refunds_daily", "w" * 300 + "1"]
    path = generated(tmp_path / "long.html", len(names), [(0, 1), (0, 2), (2, 3)])
    text = path.read_text()
    for at, name in enumerate(names):
        text = text.replace(f'"label":"m{at}"', f'"label":"{name}"')
    path.write_text(text)
    page = visit(path)
    drawn = ["".join(node(page, name).locator("text:not(.caption)").all_text_contents()) for name in names]
    assert drawn[:3] == names[:3]
    assert ("…" in drawn[3], drawn[3][-1]) == (True, "1")
    spare = "all => all.map(e => e.parentNode.querySelector('.box').getBBox().width - e.getBBox().width - 31)"
    assert min(page.locator(".node text").evaluate_all(spare)) > 0


@pytest.mark.parametrize("entries", [(), (0,), range(0, 100, 3)], ids=["none", "one", "many"])
def test_2000_models_are_folded_and_can_be_found(visit, tmp_path, entries):
    page = visit(generated(tmp_path / "large.html", 2000, layers(), entries))
    at_first, frame = labels(page), page.locator("#picture").bounding_box()
    assert len(at_first) <= 35
    assert not overlap(page)
    for box in boxes(page):
        assert box["width"] > 110
        assert frame["x"] <= box["left"] < box["right"] <= frame["x"] + frame["width"]
    page.locator(".group").last.focus()
    page.keyboard.press("Enter")
    assert len(labels(page, ".node:not(.group)")) >= len([each for each in at_first if each[0] == "m"]) + 8
    search(page, "m1550")
    assert focused(page).startswith("m1550:")
    neighbours = {each.split(":")[0] for each in labels(page, "#panel li button")}
    assert neighbours == {"m1450", "m1451", "m1649", "m1650"}
    assert datasets_drawn(page) == 2000
    assert not overlap(page)
    page.click("#refold")
    assert labels(page) == at_first


def test_cycles_self_edges_and_a_year_of_scans(visit, tmp_path):
    edges = [(0, 1), (1, 2), (2, 3), (3, 1), (2, 2), (4, 5), (5, 4), (6, 6)]
    page = visit(generated(tmp_path / "cycles.html", 9, edges, scans=365))
    lengths = page.locator(".edge").evaluate_all("all => all.map(each => each.getTotalLength())")
    assert len(lengths) == len(edges)
    assert min(lengths) > 20
    assert len(labels(page)) == 9
    assert not overlap(page)
    titles = page.locator("#timeline title").all_text_contents()
    expected = [sum(n > 1 and n % k == 0 for k in (1, 2, 7, 30)) for n in range(1, 366)]
    assert [int(title.split("UTC: ")[1].split()[0]) for title in titles] == expected
    assert page.locator("#timeline text:not(.incident)").count() <= 2 * 15


def in_sight(page, target):
    """Whether the middle of it is what a click there would hit."""
    return target.evaluate(
        """e => { const box = e.getBoundingClientRect();
        return e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)) }"""
    )


def settled(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_300_models_stay_legible_and_in_the_window(visit, tmp_path):
    page = visit(generated(tmp_path / "300.html", 300, layers(30, 10)), width=1280, height=800)
    sizes = "all => all.map(e => parseFloat(getComputedStyle(e).fontSize) * e.getScreenCTM().a)"
    assert min(page.locator(".node text").evaluate_all(sizes)) >= 11
    page.set_viewport_size({"width": 420, "height": 800})
    settled(page)
    page.locator("#picture").scroll_into_view_if_needed()
    assert in_sight(page, node(page, "m0"))
    page.set_viewport_size({"width": 1280, "height": 800})
    for name in ("m299", "m15", "m164"):
        page.evaluate("scrollTo(0, 0)")
        search(page, name)
        assert in_sight(page, node(page, name))
    for key in ["ArrowDown"] * 4 + ["ArrowLeft"] + ["ArrowDown"] * 4:
        page.evaluate("scrollTo(0, 0)")
        page.keyboard.press(key)
        assert in_sight(page, page.locator(".node:focus"))
    page.locator(".node:focus").click()
    width, top = boxes(page)[0]["width"], page.evaluate("scrollY")
    page.mouse.wheel(0, 100)
    for _ in range(100):
        settled(page)
        if page.evaluate("scrollY") > top:
            break
    assert page.evaluate("scrollY") > top
    assert boxes(page)[0]["width"] == pytest.approx(width)


def test_a_column_finds_its_dataset_and_a_model_says_what_replay_found(visit, story):
    page = visit(story["broken"])
    for text, found in (("totals.shop", "totals"), ("raw.amount", "raw"), ("counts.n", "counts")):
        search(page, text)
        assert page.inner_text("#panel h3") == found
    assert "Reproduced" in page.inner_text("#panel")
    assert page.inner_text(".replayed pre").split() == ["removed", "n=9", "added", "n=10"]


def test_the_whole_edit_of_a_view_is_shown_with_its_changed_words(visit, tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw AS SELECT range AS customer_id, range * 10 AS amount FROM range(9)")
    for sign, more in (("+", ""), ("-", " and customer_id <> 3")):
        columns = ", ".join(f"amount {sign} {n} AS c{n}" for n in range(10))
        where = f"amount > 0 and amount < 900 and customer_id < 8{more}"
        pipeline.execute(f"CREATE OR REPLACE VIEW kept AS SELECT {columns} FROM raw WHERE {where}")
        pipeline.scan()
    page = visit(written(pipeline))
    added = page.locator(".edit .after").all_inner_texts()
    assert added[0] == "+  amount - 0 AS c0,"
    assert added[-1] == "+  amount > 0 AND amount < 900 AND customer_id < 8 AND customer_id <> 3"
    assert page.locator(".edit .after mark").all_inner_texts() == [*"-" * 10, "AND customer_id <> 3"]


def test_a_changed_cell_can_be_seen(visit, tmp_path):
    pipeline, wide = Pipeline(tmp_path), ", ".join(f"'unchanged text' AS c{n}" for n in range(30))
    pipeline.configure('[datasets.raw]\nkey = ["id"]\n')
    pipeline.execute(
        f"CREATE TABLE raw AS SELECT {wide}, 1 AS id, 'a' AS code, repeat('x', 400) || 'old' AS t"
    )
    pipeline.scan()
    pipeline.execute("UPDATE raw SET code = 'a ', t = replace(t, 'old', 'new')")
    pipeline.scan()
    page = visit(written(pipeline), width=1280)
    assert page.locator(".cells thead th").all_inner_texts()[1:5] == ["id key", "code", "t", "c0"]
    lead = f"(380 characters) …{'x' * 20}"
    assert page.locator("del, ins").all_inner_texts() == ["a", f"{lead}old", "a␣", f"{lead}new"]
    assert page.locator("ins").last.evaluate("e => e.getBoundingClientRect().right") < 1280


def test_a_quiet_day_shows_an_open_incident_even_on_a_phone(visit, tmp_path):
    pipeline = shop(tmp_path, RECORDING)
    for label in ("monday", "tuesday", "wednesday"):
        if label == "tuesday":
            pipeline.execute("UPDATE raw SET amount = 4000 WHERE id = 4")
            pipeline.build()
        pipeline.scan(label)
        pipeline.workspace.why()
    page = visit(written(pipeline), width=360)
    assert page.inner_text("h1").startswith("No change")
    assert "Incident 1 in" in page.inner_text("#still-open")
    assert {"raw: Unresolved incident", "totals: Below an incident"} <= set(labels(page))
    assert {"#1", "open", "Scan 2", "tuesday"} <= set(page.locator("#timeline text").all_text_contents())
    edges = "all => all.map(e => e.getBoundingClientRect().right)"
    assert max(page.locator("#scans td, #incidents td, #timeline text").evaluate_all(edges)) <= 360

    assert pipeline.run("incidents", "resolve", "1").exit_code == 0
    page = visit(written(pipeline))
    assert not page.locator("#still-open").count()
    assert "raw: Unaffected" in labels(page)
    assert "resolved" in page.locator("#timeline text").all_text_contents()


def test_the_timeline_goes_by_nominal_times_where_scans_have_them(visit, tmp_path):
    pipeline = shop(tmp_path)
    for nominal in ("2021-03-04", None, "2021-03-06T23:30:00-02:00"):
        pipeline.workspace.scan(nominal_time=nominal)
    finished = pipeline.workspace.snapshots().batch["finished_at"].cast("timestamp[us]").to_pylist()
    page = visit(written(pipeline), width=360)
    days = page.locator("#timeline text").all_text_contents()[1::2]
    assert days[-3:] == ["03-04", f"{finished[-2]:%m-%d}", "03-07"]
    assert "for 2021-03-07 01:30 UTC" in page.locator("#timeline title").all_text_contents()[-1]
    newest = page.locator("#scans tbody tr").first.inner_text()
    assert "2021-03-07 01:30 UTC" in newest
    assert f"{finished[-1]:%Y-%m-%d %H:%M} UTC" in newest
    edges = "all => all.map(e => e.getBoundingClientRect().right)"
    assert max(page.locator("#scans td").evaluate_all(edges)) <= 360


def test_an_unusual_load_has_a_chart_unless_values_are_left_out(visit, tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw (id INT PRIMARY KEY, amount INT)")
    for day in range(10):
        amount = 5000 if day == 9 else 50
        pipeline.execute(f"INSERT INTO raw SELECT {day} * 100 + range, {amount} + range % 7 FROM range(100)")
        pipeline.scan()
    page = visit(written(pipeline), width=360)
    chart = page.locator(".chart", has_text="amount: magnitude")
    assert chart.locator("circle.unusual title").all_text_contents() == ["Scan 10: 5,000"]
    band, dots = (
        chart.locator("rect").bounding_box(),
        [e.bounding_box() for e in chart.locator("circle").all()],
    )
    inside = [band["y"] <= dot["y"] + dot["height"] / 2 <= band["y"] + band["height"] for dot in dots]
    assert inside[-8:] == [True] * 7 + [False]
    assert page.locator("#answer .chart").count() == page.locator(".chart").count() == 1
    assert "<figure" not in written(pipeline, values=False).read_text()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_column_of_an_unusual_load_is_in_sight(visit, tmp_path, width):
    demo_copy(tmp_path).report(tmp_path / "why.html")
    page = visit(tmp_path / "why.html", width=width)
    assert page.locator("#change-0 thead th").all_inner_texts()[1:3] == ["id key", "amount"]
    assert page.locator("#answer pre").evaluate("e => e.scrollWidth <= e.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_explain_and_preview_as_reports(visit, tmp_path):
    pipeline, path = shop(tmp_path), tmp_path / "result.html"
    for day in range(3):
        if day == 2:
            pipeline.execute("UPDATE raw SET amount = 140 WHERE id = 4")
            pipeline.write(totals="SELECT shop, sum(amount) - 10 AS total FROM staged GROUP BY shop")
            pipeline.build()
        pipeline.scan()
    where = f"'{MARKUP.replace(chr(39), '')}' <> ''"
    assert pipeline.run("explain", "totals.total", "--where", where, "-o", path).exit_code == 0
    page = visit(path, width=360)
    assert page.locator("#over-time title").all_text_contents() == [
        "Scan 1: 360",
        "Scan 2: 360",
        "Scan 3: 430",
    ]
    steps = [" ".join(text.split()) for text in page.locator("#waterfall tr").all_inner_texts()]
    assert steps == ["Scan 2 360", "raw +100", "totals -30", "Scan 3 430"]
    _, up, down, _ = (each.bounding_box() for each in page.locator("#waterfall rect").all())
    assert down["x"] + down["width"] == pytest.approx(up["x"] + up["width"], abs=1)
    assert down["width"] / up["width"] == pytest.approx(0.3, abs=0.02)
    assert where in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "cannot be written as HTML" in pipeline.run("explain", "totals", "--rows", "-o", path).stderr

    pipeline.write(counts="SELECT count(*) + 1 AS n FROM staged")
    assert pipeline.run("preview", "-o", tmp_path / "preview.html").exit_code == 1
    page = visit(tmp_path / "preview.html")
    assert page.inner_text("h1") == "1 model would change, against scan 3"
    assert page.locator("#changes mark").all_inner_texts() == ["+ 1"]
