"""Plant values, literals and secrets, run each command that writes for others, and search all it wrote."""

import hashlib
import json
import re
import shutil
from collections import defaultdict

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.bundles import values
from pipewhy_arrow.bundles.editing import reworded, with_columns
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.logic.shape import diff_shape, sql_shape
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from tests.compatibility.record import FORMATS, build
from tests.pipelines import RECORDING, Pipeline
from tests.services import need

CONFIG = f"""{RECORDING}
[datasets.patients]
key = ["id"]
partition_by = "ward"
[datasets.orders]
key = ["id"]
partition_by = "shop"
[[governance.classifications]]
name = "health"
subjects = ["patients"]
level = "restricted"
redact = []
"""
SALARY, PRICE = 187_345, 765_431
RESTRICTED = ("QQdiagnosis", "QQward", str(SALARY), f"{SALARY:,}")
ORDINARY = ("QQremark", "QQshop", str(PRICE), f"{PRICE:,}")
LITERALS = ("QQpepper", "QQline", "QQcomment", "QQbroken", "QQevent", "9182736", "QQlabel")
SECRETS = ("QQpassword", "QQtoken")
EVERYTHING = (*RESTRICTED, *ORDINARY, *LITERALS, *SECRETS)
EDITED = """SELECT id, price + 9182736 AS total, md5(remark || 'QQpepper') AS tag, -- QQcomment
    'first
    QQline one
    QQline {}' AS lines, length('postgresql://app:QQpassword@db/shop') AS origin FROM orders"""
EVENT = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-01T00:00:00Z",
    "producer": "https://example.com/loader",
    "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
    "run": {"runId": "0190a1b2-0000-7000-8000-000000000001"},
    "job": {
        "namespace": "etl",
        "name": "load",
        "facets": {
            "sql": {"query": "SELECT * FROM feed WHERE x = 'QQevent' AND u = 'https://h/?token=QQtoken'"}
        },
    },
    "inputs": [{"namespace": "lake", "name": "feed"}],
    "outputs": [{"namespace": "lake", "name": "landed", "facets": {"acme": {"QQevent": ["QQremark"]}}}],
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """patients -> visits, which is not classified itself, and orders -> totals. Each source gains a row."""
    pipeline = Pipeline(tmp_path_factory.mktemp("planted"), CONFIG)
    pipeline.execute("""
        CREATE TABLE patients AS SELECT range AS id, 'QQward' || range % 2 AS ward,
            'QQdiagnosis' AS diagnosis, range * 37 AS salary FROM range(50);
        CREATE TABLE orders AS SELECT range AS id, 'QQshop' || range % 2 AS shop,
            'QQremark' AS remark, range AS price FROM range(50)""")
    pipeline.write(visits="SELECT id, diagnosis, salary FROM patients", totals=EDITED.format("two"))
    pipeline.build()
    pipeline.scan("QQlabel one")
    pipeline.execute(f"""
        INSERT INTO patients VALUES (50, 'QQward0', 'QQdiagnosis', {SALARY});
        INSERT INTO orders VALUES (50, 'QQshop0', 'QQremark', {PRICE})""")
    pipeline.write(totals=EDITED.format("three").replace("+", "-").replace("md5", "sha256"))
    pipeline.build()
    (pipeline.root / "models/zz.sql").write_text("CREATE TABLE bad AS SELECT 'QQbroken' FROM WHERE ((")
    (pipeline.root / "event.jsonl").write_text(json.dumps(EVENT))
    assert pipeline.run("lineage", "import", pipeline.root / "event.jsonl").exit_code == 0
    pipeline.scan("QQlabel two")
    assert pipeline.run("why").exit_code == 1
    return pipeline


def decoded(path):
    """A file's bytes and, if it holds tables, every cell and all their metadata as text."""
    tables = []
    if path.suffix == ".arrow":
        tables = [pa.ipc.open_file(path).read_all()]
    elif path.suffix == ".parquet":
        tables = [pq.read_table(path)]
    elif path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as database:
            names = [name for (name,) in database.sql("SHOW TABLES").fetchall()]
            tables = [database.sql(f"FROM {name}").to_arrow_table() for name in names]
    return path.read_bytes().decode("latin-1") + "".join(
        f"{t.to_pydict()}{t.schema.metadata}" for t in tables
    )


def leaked(pipeline, target, *command):
    result = pipeline.run(*command, target)
    assert result.exit_code == 0, result.output
    text = result.output + "".join(map(decoded, target.iterdir() if target.is_dir() else [target]))
    # A number may also occur by chance within a time or a digest.
    return {
        marker
        for marker in EVERYTHING
        if re.search(marker if marker[0] == "Q" else rf"(?<![\w.]){marker}(?!\w)", text, re.IGNORECASE)
    }


@pytest.mark.parametrize(
    "command",
    [
        "export",
        "export --format parquet",
        "export --format duckdb",
        "export --select totals",
        "export --redaction restricted",
        "incidents archive",
        "report --no-values --output",
        "report --no-values --redaction restricted --output",
        *(
            f"lineage export --profile {profile} --output"
            for profile in ("arrow", "openlineage", "prov-json", "prov-n", "turtle", "dcat", "mermaid", "dot")
        ),
    ],
)
def test_nothing_leaves_without_values(planted, tmp_path, command):
    if re.search("prov|turtle|dcat", command):
        need("prov")
    name = "out.arrow" if "profile arrow" in command else "out"
    assert leaked(planted, tmp_path / name, *command.split()) == set()


@pytest.mark.parametrize(
    ("command", "name", "shown"),
    [
        ("report --output", "why.html", {"QQremark", "QQshop", "QQpepper", "QQlabel"}),
        ("export --values --sketches", "out", {"QQshop", "QQpepper", "QQlabel", "QQline", "9182736"}),
        ("lineage export --values --output", "out.arrow", {"QQshop", "QQevent"}),
    ],
)
def test_values_leave_only_up_to_the_readers_level(planted, tmp_path, command, name, shown):
    """What is shown proves that the search finds what is there."""
    found = leaked(planted, tmp_path / name, *command.split())
    assert shown <= found
    assert not found & {*RESTRICTED, *SECRETS}
    words = command.split()
    at = len(words) - words.count("--output")
    cleared = leaked(planted, tmp_path / name, *words[:at], "--redaction", "restricted", *words[at:])
    assert "QQward" in cleared
    assert not cleared & set(SECRETS)


def test_what_baselines_replay_and_effects_found_is_withheld_and_erased(tmp_path):
    """An unusual load in each source, and a model edited by hand. ``mixed`` is below both sources."""
    (root := tmp_path / "shop").mkdir()
    pipeline = Pipeline(root, re.sub("partition_by.*", "", CONFIG))
    pipeline.write(
        visits="SELECT * FROM patients",
        mixed="SELECT remark, sum(salary + zzprice) AS s FROM orders JOIN patients USING (id) GROUP BY 1",
    )

    def load(first, count, salary=40, diagnosis="usual", price=40, remark="usual"):
        rows = f"FROM range({first}, {first + count})"
        for table, number, text in (("patients", salary, diagnosis), ("orders", price, remark)):
            cells = f"range, DATE '2026-01-01' + (range // 100)::INT, '{text}', {number}"
            pipeline.execute(f"INSERT INTO {table} SELECT {cells} {rows}")
        pipeline.build()

    pipeline.execute("""
        CREATE TABLE patients (id INT, day DATE, diagnosis TEXT, salary INT);
        CREATE TABLE orders (id INT, day DATE, remark TEXT, zzprice INT)""")
    load(0, 2000)
    pipeline.scan()
    load(2000, 100, SALARY, "QQdiagnosis", PRICE, "QQremark")
    pipeline.execute("UPDATE visits SET diagnosis = 'QQward' WHERE id = 1")
    pipeline.scan()
    assert pipeline.run("why").exit_code == 1

    for command in ("export", "incidents archive", "report --no-values --output"):
        assert leaked(pipeline, tmp_path / command, *command.split()) == set()
    for command in ("export --values", "report --output"):
        found = leaked(pipeline, tmp_path / command, *command.split())
        assert "QQremark" in found
        assert not found & set(RESTRICTED)
    cleared = leaked(pipeline, tmp_path / "all", "export", "--values", "--redaction", "restricted")
    assert {"QQdiagnosis", "QQward"} <= cleared

    def stored():
        return "".join(decoded(path) for path in (root / ".pipewhy").rglob("*") if path.is_file())

    assert "zzprice" in stored()
    pipeline.run("lineage", "dispose", "orders.zzprice", "--mode", "redact", "--reason", "r", "--role", "me")
    pipeline.run("gc")
    assert "zzprice" not in stored()


def recovered(folder):
    """Subtract each column's sums in two scans, and invert the fingerprints' mixer."""

    def unshift(word, by):
        found = word
        for _ in range(3):
            found = word ^ (found >> by)
        return found

    def cell(word):
        for by in (29, 32, 29):
            word = unshift(word, by) * pow(0xBEA225F9EB34556D, -1, 2**64) % 2**64
        return unshift(word, 32) ^ 0x987899E7EC074BDC

    found = {}
    for name in ("observations", "fingerprints"):
        sums = defaultdict(list)
        for row in rows_of(folder, name):
            if (own := row["fingerprint"]) is not None:
                sums[row["artifact_id"]].append(int(own, 16) if isinstance(own, str) else own)
        found[name] = {cell((each[-1] - each[0]) % 2**64) for each in sums.values()} & {SALARY, PRICE}
    assert found["observations"] == found["fingerprints"]
    return found["observations"]


def rows_of(folder, name):
    (path,) = folder.glob(f"{name}.*")
    return (
        pq.read_table(path) if path.suffix == ".parquet" else pa.ipc.open_file(path).read_all()
    ).to_pylist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, set()),
        ({"format": "parquet"}, set()),
        ({"redaction": "restricted"}, set()),
        ({"values": True}, {PRICE}),
        ({"values": True, "redaction": "restricted"}, {PRICE, SALARY}),
    ],
)
def test_subtraction_gives_only_values_that_may_leave(planted, tmp_path, options, expected):
    planted.workspace.export(tmp_path, **options)
    assert recovered(tmp_path) == expected


def test_no_sum_is_in_a_default_bundle_and_its_digests_still_test_equality(planted, tmp_path):
    for name, options in {"a": {}, "b": {}, "sums": {"values": True, "redaction": "restricted"}}.items():
        planted.workspace.export(tmp_path / name, **options)
    digests, again, sums = (rows_of(tmp_path / name, "fingerprints") for name in ("a", "b", "sums"))
    assert digests == again
    data = b"".join(path.read_bytes() for path in (tmp_path / "a").iterdir())
    for name in ("fingerprint", "keyed_fingerprint"):
        pairs = {
            ((raw["row_count"], raw[name], raw["level"] == 0), shown[name])
            for raw, shown in zip(sums, digests, strict=True)
            if raw[name]
        }
        assert len(pairs) == len(dict(pairs)) == len({digest for _, digest in pairs}) > 10
        for (count, total, is_dataset), digest in pairs:
            spellings = total.to_bytes(8, "little"), f"{total:016x}".encode(), str(total).encode()
            assert not any(spelling in data for spelling in spellings)
            # Anyone can work out a dataset's digest from a guess, and nobody a column's.
            guessed = hashlib.sha256(count.to_bytes(8) + total.to_bytes(8)).digest()[:8]
            assert (guessed == digest.to_bytes(8)) == is_dataset


def test_a_sketch_is_withheld_downstream_of_a_classification(planted):
    tables = gather(planted.root, Request(sketches=True), planted.workspace.why).tables
    names = tables["nodes"]["name"].take(tables["sketches"]["artifact_id"]).to_pylist()
    assert {name.rpartition(".")[2] for name in names} == {"orders", "totals"}


def test_text_that_nobody_listed_is_withheld(planted):
    tables = gather(planted.root, Request(values=True, redaction="restricted"), planted.workspace.why).tables
    findings, count = tables["findings"], len(tables["nodes"])
    said = ["typical value QQfigure"] * len(findings)
    findings = with_columns(findings, detail=said, next_step=said)
    tables = {
        **tables,
        "findings": reworded(findings, limitation=lambda _: Limitation("NEW", said[0])),
    }
    tables["later"] = findings
    left = values.without_values(tables, np.ones(count, bool), np.arange(count))
    assert len(left["later"]) == 0
    assert "QQfigure" not in f"{left['findings'].to_pydict()}{read_metadata(left['findings'].schema)}"
    details = dict(zip(*left["findings"].select(["short_name", "detail"]).to_pydict().values(), strict=True))
    assert details["visits"] == "patients changed"
    assert set(LimitationCode) >= values._QUOTING_NOTHING


@pytest.mark.parametrize(
    ("sql", "shape"),
    [
        ("o.price * 1.5e3 - 0xFF", "_.price * ? - ?"),
        (
            """price = 'it''s' OR "price" = "Ann" OR price = $a$Ann$a$""",
            'price = ? OR "price" = ? OR price = ?',
        ),
        (r"price = 'Ann\'s Bob' /* Cy */ AND TRUE", "price = ?  AND ?"),
        ("Ann Müller ☎ 555' AS price, 'Bob", "_ _ _ ??_"),
        ("{{ var('Ann') }} # Bob", "{{ var(?) }} # _"),
    ],
)
def test_the_shape_of_sql_has_no_literal(sql, shape):
    assert sql_shape(sql, {"price", "var"}) == shape
    assert (
        diff_shape(f"-{sql}\n@@\n... and 3 more lines", {"price", "var"})
        == f"-{shape}\n@@\n... and 3 more lines"
    )


@pytest.mark.parametrize("anew", [False, True])
def test_a_change_is_followed_into_a_bundle_of_format_1_and_into_its_digests(tmp_path, anew):
    theirs = shutil.copytree(FORMATS / "1/workspace", tmp_path / "shop")
    bundle = FORMATS / "1/bundle"
    if anew:
        shutil.copytree(FORMATS / "1/store", theirs / ".pipewhy")
        Workspace(theirs).export(bundle := tmp_path / "bundle")
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "shop.duckdb"\n')
    ours, load = Workspace(tmp_path), (theirs / "load.sql").read_text(encoding="utf-8")
    build(tmp_path, load.replace("DELETE FROM raw_orders WHERE id = 5", "SELECT 1"))
    ours.scan()
    build(tmp_path, "DELETE FROM raw_orders WHERE id = 5")
    ours.scan()
    rows = ours.why(against=bundle).batch.to_pylist()
    roles = {row["team"]: row["role"] for row in rows if row["short_name"] == "raw_orders"}
    assert roles == {"shop": "ENTRY_POINT", None: "DOWNSTREAM"}
    assert ours.diff("raw_orders", against=bundle).exit_code == 0
