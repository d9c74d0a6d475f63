"""``preview`` of models in SQL files."""

import pytest

from tests.pipelines import Pipeline, roles_of, scanned_shop, shop

STAGED = "CREATE OR REPLACE VIEW staged AS SELECT {} FROM raw"


def previewed(pipeline, **edits):
    pipeline.write(**edits)
    answer = pipeline.workspace.preview()
    effects = answer.metadata.context["preview"]["datasets"]
    pipeline.found = {
        row["short_name"]: row | effects.get(row["dataset"], {}) for row in answer.batch.to_pylist()
    }
    return answer.exit_code, {name: row["effect"] for name, row in pipeline.found.items() if "effect" in row}


def counts(pipeline, name):
    return tuple(pipeline.found[name][f"rows_{kind}"] for kind in ("added", "removed", "modified"))


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_an_edit_shows_with_all_below_it_and_nothing_is_touched(tmp_path):
    pipeline = scanned_shop(tmp_path, '[[edges]]\nsource = "totals"\ntarget = "dashboard"\n')
    assert previewed(pipeline) == (0, {})
    pipeline.write(staged=STAGED.format("id, shop, amount * 2 AS amount"))
    (tmp_path / "shop.duckdb").unlink()
    before = files(tmp_path)
    result = pipeline.run("preview")
    assert result.exit_code == 1 and files(tmp_path) == before
    assert result.stdout.startswith("2 models would change, against scan 1")
    assert (
        "total 360 -> 720 (+360, +100%)" in result.stdout
        and "exposures below       dashboard" in result.stdout
    )
    assert roles_of(pipeline.workspace.preview().batch.to_pylist()) == {
        "staged": "ENTRY_POINT LOGIC_CHANGED",
        "totals": "DOWNSTREAM UPSTREAM_CHANGED",
        "counts": "EXPOSED",
        "dashboard": "EXPOSED",
    }


def test_a_refactor_and_a_new_column_are_no_alarm(tmp_path):
    pipeline = scanned_shop(tmp_path)
    edits = {"staged": STAGED.format("*, 1 AS one"), "counts": "SELECT count(id) AS n FROM staged"}
    assert previewed(pipeline, **edits) == (0, {"staged": "WIDENED", "counts": "SAME"})
    assert all("HARMLESS_EDIT" in pipeline.found[name]["explanations"] for name in edits)


def test_an_edit_below_another_is_told_apart(tmp_path):
    pipeline = scanned_shop(tmp_path)
    previewed(
        pipeline,
        staged=STAGED.format("*") + " WHERE id > 0",
        counts="SELECT count(id) AS n FROM staged",
        totals="SELECT shop, sum(amount) + 1 AS total FROM staged GROUP BY shop",
    )
    assert [pipeline.found[name]["role"] for name in ("counts", "totals")] == ["DOWNSTREAM", "ENTRY_POINT"]


def test_what_the_config_allows_does_not_excuse_an_edit(tmp_path):
    pipeline = scanned_shop(tmp_path, '[datasets."*"]\nexpect = "any"\n')
    assert previewed(pipeline, counts="SELECT 1::BIGINT AS n FROM staged LIMIT 1")[0] == 1
    assert pipeline.found["counts"]["role"] == "ENTRY_POINT"


def test_a_stale_or_overwritten_table_is_not_blamed_on_the_edit(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute("INSERT INTO raw VALUES (9, 0, 5); UPDATE counts SET n = 0")
    pipeline.scan()
    pipeline.workspace.check(models=True)
    edits = {
        "counts": "SELECT count(id) AS n FROM staged",
        "totals": "SELECT shop, sum(amount + 0) AS total FROM staged GROUP BY 1",
    }
    assert previewed(pipeline, **edits) == (0, {"counts": "SAME", "totals": "SAME"})


def test_an_edit_that_was_scanned_and_never_run_still_shows(tmp_path):
    pipeline = scanned_shop(tmp_path)
    pipeline.write(counts="SELECT count(*) + 1 AS n FROM staged")
    pipeline.scan()
    assert previewed(pipeline) == (1, {"counts": "CHANGED"})


def test_models_that_would_fail(tmp_path):
    pipeline = scanned_shop(tmp_path)
    edits = {
        "staged": STAGED.format("id, shop"),
        "top": "SELECT max(total) AS top FROM totals",
        "counts": "SELECT ('x' || id)::INT AS n FROM staged",
    }
    assert previewed(pipeline, **edits) == (
        1,
        {"staged": "CHANGED", "totals": "FAILS", "counts": "FAILS", "top": "SKIPPED"},
    )
    assert pipeline.found["staged"]["columns_removed"] == ["amount"]
    assert '"amount" not found' in pipeline.found["totals"]["detail"]
    assert pipeline.found["totals"]["explanations"] == ["UPSTREAM_CHANGED", "WOULD_FAIL"]


def test_sql_that_cannot_be_parsed_is_not_a_deleted_model(tmp_path):
    pipeline = scanned_shop(tmp_path)
    code, effects = previewed(pipeline, counts="SELECT count(* AS n FROM staged")
    assert code != 0 and effects["counts"] in ("FAILS", "UNKNOWN")


def test_new_deleted_and_renamed_models(tmp_path):
    pipeline = scanned_shop(tmp_path)
    assert previewed(pipeline, big="SELECT * FROM totals WHERE total > 100") == (0, {"big": "NEW"})
    assert pipeline.found["big"]["rows_after"] == 2
    assert previewed(pipeline, big="", staged="") == (
        1,
        {"staged": "DELETED", "totals": "FAILS", "counts": "FAILS"},
    )
    renamed = {name: pipeline.models[name].replace("staged", "clean") for name in ("totals", "counts")}
    assert previewed(pipeline, clean="SELECT id, shop, amount FROM raw", **renamed) == (
        1,
        {"staged": "DELETED", "clean": "NEW", "totals": "SAME", "counts": "SAME"},
    )
    assert "renamed to clean, with the same rows" in pipeline.run("preview").stdout


def test_a_name_that_changes_only_in_case_shows(tmp_path):
    pipeline = shop(tmp_path, '[datasets.staged]\nkey = ["id"]\n')
    pipeline.write(copied="SELECT * FROM staged")
    pipeline.build()
    pipeline.scan()
    for _ in ("against the old SQL's rows", "against the stored rows"):
        edit = STAGED.format("id AS ID, shop, amount + (id = 1)::INT AS Amount")
        assert previewed(pipeline, staged=edit) == (
            1,
            dict.fromkeys(["staged", "totals", "copied"], "CHANGED"),
        )
        assert counts(pipeline, "staged") == (0, 0, 1)
        assert previewed(pipeline, staged=STAGED.format("id, shop, amount AS Amount")) == (
            1,
            {"staged": "CHANGED", "copied": "CHANGED"},
        )
        for name, role in (("staged", "ENTRY_POINT"), ("copied", "DOWNSTREAM")):
            found = pipeline.found[name]
            assert (found["columns_renamed"], found["role"]) == ({"amount": "Amount"}, role)
        pipeline.workspace.check(models=True)
    assert "columns renamed     amount -> Amount" in pipeline.run("preview").stdout

    edit = STAGED.format("id, shop, amount").replace("staged", "Staged")
    assert previewed(pipeline, staged=edit) == (1, {"staged": "CHANGED"})
    assert pipeline.found["staged"]["role"] == "ENTRY_POINT"
    assert "renamed to Staged" in pipeline.run("preview").stdout


READERS = {
    "apart": "SELECT sum(a) AS total FROM pairs",
    "together": "SELECT sum(a * b) AS total FROM pairs",
    "filtered": "WITH every AS (SELECT * FROM pairs) SELECT sum(a) AS total FROM every WHERE b > 2",
    "whole_rows": "SELECT max(pairs::TEXT) AS last FROM pairs",
    "field": "SELECT max(nested.n) AS most FROM pairs",
    "by_place": "SELECT sum(first) AS total FROM pairs AS renamed(first)",
}


@pytest.mark.parametrize(
    ("columns", "changed"),
    [
        ("id AS a, 8 - id AS b, {'n': id} AS nested", {"together", "filtered", "whole_rows"}),
        ("id AS a, id AS b, {'n': id + 1} AS nested", {"whole_rows", "field"}),
        ("shop, id AS a, id AS b, {'n': id} AS nested", {"whole_rows", "by_place"}),
    ],
)
def test_a_change_reaches_every_model_that_reads_it_in_any_way(columns, changed, tmp_path):
    pipeline = shop(tmp_path)
    pipeline.write(pairs="SELECT id AS a, id AS b, {'n': id} AS nested FROM raw", **READERS)
    pipeline.build()
    pipeline.scan()
    assert set(previewed(pipeline, pairs=f"SELECT {columns} FROM raw")[1]) == {"pairs", *changed}


def test_a_result_larger_than_the_memory_limit_is_compared(tmp_path):
    pipeline = Pipeline(tmp_path, '[replay]\nmemory = "100MB"\n')
    pipeline.execute("CREATE TABLE raw AS SELECT range // 2 AS id FROM range(400000)")
    wide = "SELECT id, repeat('x', 300) AS text FROM "
    pipeline.write(wide=wide + "raw", counts="SELECT count(*) AS n, sum(id) AS total FROM wide")
    pipeline.build()
    pipeline.scan()
    edit = "(FROM raw WHERE id > 2 UNION ALL SELECT unnest([0, 9, 9, -5]))"
    assert previewed(pipeline, wide=wide + edit) == (1, {"wide": "CHANGED", "counts": "CHANGED"})
    assert counts(pipeline, "wide") == (3, 5, 0)
    assert pipeline.found["counts"]["sums"] == [
        {"column": "n", "before": "400000", "after": "399998"},
        {"column": "total", "before": "39999800000", "after": "39999800007"},
    ]


def test_sums_are_exact_beyond_the_width_of_their_type(tmp_path):
    pipeline = shop(tmp_path)
    wide = (
        f"SELECT id, 9223372036854775807 - {{0}} AS whole, {'9' * 38}::DECIMAL(38) - {{0}} AS wide FROM raw"
    )
    pipeline.write(large=wide.format(0))
    pipeline.build()
    pipeline.scan()
    previewed(pipeline, large=wide.format("(id = 1)::INT"))
    assert [(int(each["before"]), int(each["after"])) for each in pipeline.found["large"]["sums"]] == [
        (9 * most, 9 * most - 1) for most in (2**63 - 1, 10**38 - 1)
    ]


def test_files_and_live_views_are_followed(tmp_path):
    pipeline = Pipeline(tmp_path, '[[sources]]\nuri = "data"\n')
    (tmp_path / "data").mkdir()
    (tmp_path / "data/prices.csv").write_text("id,price\n1,5\n2,7\n")
    pipeline.write(priced=f"SELECT * FROM '{tmp_path}/data/prices.csv'")
    pipeline.build()
    pipeline.execute("CREATE VIEW dear AS SELECT * FROM priced WHERE price > 6")
    pipeline.scan()
    edit = f"SELECT id, price + 2 AS price FROM '{tmp_path}/data/prices.csv'"
    assert previewed(pipeline, priced=edit) == (1, {"priced": "CHANGED", "dear": "CHANGED"})
    assert pipeline.found["dear"]["rows_after"] == 2


def test_the_databases_own_macros_are_known_from_the_scan(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute("CREATE MACRO half(x) AS x // 2; CREATE MACRO fourth(x) AS half(half(x))")
    pipeline.write(parts="SELECT id, fourth(amount) AS part FROM raw")
    pipeline.build()
    pipeline.scan()
    assert previewed(pipeline) == (0, {})
    assert previewed(pipeline, parts="SELECT id, half(amount) AS part FROM raw") == (1, {"parts": "CHANGED"})
    assert pipeline.found["parts"]["sums"] == [{"column": "part", "before": "88", "after": "180"}]


def test_without_rows_nothing_is_guessed(tmp_path):
    pipeline = scanned_shop(tmp_path, '[workspace]\nretain = "fingerprint"\n')
    assert previewed(pipeline, staged=STAGED.format("*") + " WHERE id > 0") == (
        3,
        dict.fromkeys(["staged", "totals", "counts"], "UNKNOWN"),
    )
    assert "raw are not retained" in pipeline.found["staged"]["detail"]


NOISY = {
    "clock": "SELECT id, amount, now() AS at_time, current_date AS today FROM {}",
    "chance": "SELECT id, amount, random() AS draw, uuid() AS tag FROM {}",
    "picked": "SELECT shop AS id, any_value(id) AS one, string_agg(id::TEXT, ',') AS ids, "
    "sum(amount) AS amount FROM {} GROUP BY 1",
    "deduplicated": "SELECT shop AS id, id AS one, sum(amount) OVER (PARTITION BY shop) AS amount FROM {} "
    "QUALIFY row_number() OVER (PARTITION BY shop) = 1",
    "numbered": "SELECT id, amount, row_number() OVER (ORDER BY shop) AS place FROM {}",
    "limited": "SELECT id, amount FROM (SELECT * FROM {} ORDER BY shop LIMIT 1300)",
    "floats": "SELECT shop AS id, sum(1e0 / (id + 3)) AS share, sum(amount) AS amount FROM {} GROUP BY 1",
}


@pytest.mark.parametrize("name", NOISY)
def test_noise_is_no_change_and_hides_none(name, tmp_path):
    pipeline = Pipeline(tmp_path, '[datasets."*"]\nkey = ["id"]\n')
    pipeline.execute(
        "CREATE TABLE raw AS SELECT range AS id, range % 3 AS shop, 10::BIGINT AS amount FROM range(3000)"
    )
    pipeline.write(noisy=NOISY[name].format("raw"), copied="SELECT * FROM noisy")
    pipeline.build()
    pipeline.scan()
    backwards = "(SELECT * FROM raw ORDER BY id DESC)"
    assert previewed(pipeline, noisy=NOISY[name].format(backwards)) == (0, {"noisy": "SAME"})
    widened = f"SELECT *, 1 AS more FROM ({NOISY[name].format(backwards)})"
    assert previewed(pipeline, noisy=widened) == (0, {"noisy": "WIDENED", "copied": "WIDENED"})

    one_more = backwards.replace("*", "* REPLACE (amount + (id = 3)::INT AS amount)")
    assert previewed(pipeline, noisy=NOISY[name].format(one_more)) == (
        1,
        {"noisy": "CHANGED", "copied": "CHANGED"},
    )
    for model in ("noisy", "copied"):
        assert counts(pipeline, model) == (0, 0, 1)
        assert [each["column"] for each in pipeline.found[model]["sums"]] == ["amount"]
        assert pipeline.found[model]["changed_columns"] == ["amount"]


def test_ties_are_no_change_in_rows_that_all_change_otherwise(tmp_path):
    pipeline = Pipeline(tmp_path, '[datasets."*"]\nkey = ["id"]\n')
    pipeline.execute(
        "CREATE TABLE raw AS SELECT range AS id, range // 7 AS shop, 10 AS amount FROM range(700)"
    )
    pipeline.write(noisy=NOISY["numbered"].format("raw"))
    pipeline.build()
    pipeline.scan()
    doubled = NOISY["numbered"].format("(SELECT id, shop, amount * 2 AS amount FROM raw ORDER BY hash(id))")
    previewed(pipeline, noisy=doubled)
    assert pipeline.found["noisy"]["changed_columns"] == ["amount"]
    previewed(pipeline, noisy=doubled.replace("row_number()", "2 * row_number()"))
    assert pipeline.found["noisy"]["changed_columns"] == ["amount", "place"]


@pytest.mark.parametrize(("key", "expected"), [('["id"]', (0, 7, 686)), ("[]", (686, 693, 0))])
def test_row_numbers_that_an_edit_shifts_are_no_noise(key, expected, tmp_path):
    pipeline = Pipeline(tmp_path, f'[datasets."*"]\nkey = {key}\n')
    pipeline.execute(
        "CREATE TABLE raw AS SELECT range AS id, range // 7 AS shop, 10 AS amount FROM range(700)"
    )
    pipeline.write(noisy=NOISY["numbered"].format("raw"))
    pipeline.build()
    pipeline.scan()
    previewed(pipeline, noisy=NOISY["numbered"].format("raw WHERE shop <> 1"))
    assert counts(pipeline, "noisy") == expected
    assert "decide some of these counts" in pipeline.found["noisy"]["remark"]
    backwards = NOISY["numbered"].format("raw").replace("BY shop", "BY shop DESC")
    assert previewed(pipeline, noisy=backwards) == (1, {"noisy": "CHANGED"})
    # New rows that are numbered last shift none, in whatever order the others come.
    previewed(
        pipeline, noisy=NOISY["numbered"].format("(FROM raw UNION ALL SELECT 700, 100, 10 ORDER BY id DESC)")
    )
    assert counts(pipeline, "noisy") == (1, 0, 0)


def test_ties_in_the_key_do_not_bend_a_sum(tmp_path):
    pipeline = Pipeline(tmp_path, '[datasets.noisy]\nkey = ["place"]\n')
    pipeline.execute("CREATE TABLE raw AS SELECT range // 7 AS shop, range * range AS amount FROM range(700)")
    noisy = "SELECT row_number() OVER (ORDER BY shop) AS place, shop, amount FROM "
    pipeline.write(noisy=noisy + "raw")
    pipeline.build()
    pipeline.scan()
    previewed(pipeline, noisy=noisy + "(SELECT shop + 1 AS shop, amount FROM raw UNION ALL SELECT 0, 5)")
    sums = {
        each["column"]: int(each["after"]) - int(each["before"]) for each in pipeline.found["noisy"]["sums"]
    }
    assert sums == {"shop": 700, "amount": 5}


def test_new_rows_that_tie_all_count(tmp_path):
    pipeline = shop(tmp_path)
    first = "SELECT * FROM copies QUALIFY row_number() OVER (PARTITION BY shop ORDER BY id) <= 3"
    copies = "SELECT shop, id FROM raw, range(2) WHERE shop = 0"
    pipeline.write(copies=copies, firsts=first)
    pipeline.build()
    pipeline.scan()
    previewed(pipeline, copies=f"{copies} OR shop = 1")
    assert counts(pipeline, "firsts") == (3, 0, 0)


def test_an_edit_to_a_noisy_expression_shows(tmp_path):
    pipeline = shop(tmp_path)
    models = {
        "listed": "SELECT shop, string_agg(id::TEXT, ',') AS ids FROM raw GROUP BY 1",
        "dated": "SELECT id, current_date - 1 AS day FROM raw",
    }
    pipeline.write(**models)
    pipeline.build()
    pipeline.scan()
    edits = {name: sql.replace("','", "';'").replace("- 1", "- 2") for name, sql in models.items()}
    assert previewed(pipeline, **edits) == (1, {"listed": "CHANGED", "dated": "CHANGED"})


def test_a_long_answer_keeps_the_sums_below_the_edit(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.write(**{f"sum_{n}": f"SELECT sum(amount) + {n} AS total FROM staged" for n in range(8)})
    pipeline.build()
    pipeline.scan()
    pipeline.write(staged=STAGED.format("id, shop, amount * 2 AS amount"))
    text = pipeline.run("preview").stdout
    assert "total 367 -> 727" in text and "first rows" not in text


def test_rows_with_no_key_show_the_column_that_changed(tmp_path):
    pipeline = shop(tmp_path)
    wide = "SELECT shop AS a, shop AS b, shop AS c, shop AS d, {} AS half FROM staged, range(2)"
    pipeline.write(wide=wide.format("amount // 2"))
    pipeline.build()
    pipeline.scan()
    pipeline.write(wide=wide.format("-amount"))
    shown = [line for line in pipeline.run("preview").stdout.splitlines() if " a=" in line]
    assert shown and all(" half=" in line for line in shown)


def test_markdown_keeps_the_authors_text_as_text(tmp_path):
    pipeline = scanned_shop(tmp_path)
    pipeline.write(counts="SELECT count(*) + 1 AS n, '```' AS \"<b>@all|x\" FROM staged")
    text = pipeline.run("preview", "--format", "markdown").stdout
    assert text.startswith("### 1 model would change") and "**counts** · edited" in text
    assert r"- new columns: &lt;b&gt;\@all\|x" in text and "````diff" in text


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--built"], "leave out --built"),
        (["--source", "x.duckdb"], "Add --built"),
        (["--manifest", "none.json"], "none.json"),
    ],
)
def test_options_that_do_not_fit(arguments, says, tmp_path):
    result = scanned_shop(tmp_path).run("preview", *arguments)
    assert result.exit_code == 2 and says in result.stderr


def test_it_needs_a_scan(tmp_path):
    result = shop(tmp_path).run("preview")
    assert result.exit_code == 2 and "pipewhy scan" in result.stderr
