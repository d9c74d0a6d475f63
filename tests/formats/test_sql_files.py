import pytest

from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.logic.compare import LogicChange, compare_logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.errors import FormatError
from tests.logic.cases import load

CASES = load("files")


def read(root, files, dialect="duckdb", cache=None):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    parser = Parser({} if cache is None else cache)
    return read_sql_files([root / name for name in files], "sql:*.sql", dialect, parser, root)


@pytest.mark.parametrize("name", CASES)
def test_cases(name, tmp_path):
    case = CASES[name]
    payload = read(tmp_path, case.get("files") or {"job.sql": case["sql"]}, case.get("dialect", "duckdb"))

    def label(node):
        return f"{node.name}@{node.location.relative_to(tmp_path).as_posix()}" if node.location else node.name

    def traits(logic):
        return " ".join(trait for trait in ("opaque", "stateful", "volatile") if getattr(logic, trait))

    edges = [f"{label(edge.source)} > {label(edge.target)}" for edge in payload.dependencies]
    assert sorted(edges) == sorted(case.get("edges", []))
    assert {label(model.node): traits(model.logic) for model in payload.models} == case.get("models", {})
    for model in payload.models:
        assert model.node.exact_case == case.get("exact_case", False)
        assert model.logic.sql_digest
    for problem, expected in zip(payload.problems, case.get("problems", []), strict=True):
        assert expected in problem.message


def test_an_edit_reaches_only_the_tables_that_it_builds(tmp_path):
    script = """CREATE MACRO cents(v) AS v * {};
        CREATE TEMP TABLE t AS FROM a WHERE n > {};
        CREATE TABLE by_macro AS SELECT cents(n) FROM a; -- {}
        CREATE TABLE by_temp AS FROM t;"""

    def edited(*values):
        before, after = (read(tmp_path, {"job.sql": script.format(*v)}).models for v in ((1, 1, 1), values))
        return [
            new.node.name
            for old, new in zip(before, after, strict=True)
            if compare_logic([old.logic], [new.logic], Parser({})) is not LogicChange.UNCHANGED
        ]

    assert edited(2, 1, 1) == ["by_macro"]
    assert edited(1, 2, 1) == ["by_temp"]
    assert edited(1, 1, 2) == []


def test_a_second_table_that_a_statement_fills_is_reported(tmp_path):
    payload = read(tmp_path, {"job.sql": "UPDATE u SET v = b.v OUTPUT inserted.v INTO audit FROM b"}, "tsql")
    assert [(edge.source.name, edge.target.name) for edge in payload.dependencies] == [("b", "u")]
    assert [problem.code for problem in payload.problems] == ["SQL_UNPARSED"]


def test_a_file_saved_on_windows(tmp_path):
    sql = "-- café\nCREATE TABLE größe AS\nSELECT 'a\nb' FROM a;\n"
    windows = sql.replace("\n", "\r\n").encode("utf-8-sig")
    assert read(tmp_path, {"job.sql": windows}) == read(tmp_path, {"job.sql": sql})


def test_no_credential_is_kept(tmp_path):
    sql = """CREATE SECRET s (TYPE s3, SECRET 'hunter2'); ATTACH 'password=hunter2' AS pg (TYPE postgres);
        CREATE TABLE x AS FROM 'https://etl:hunter2@example.com/a.csv'; SELEC 'hunter2' (("""
    cache = {}
    payload = read(tmp_path, {"job.sql": sql}, cache=cache)
    assert len(payload.models) == len(payload.problems) == 1
    assert "hunter2" not in repr(payload) + repr(cache)


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(FormatError, match=r"job\.sql is not UTF-8 text\. Save it"):
        read(tmp_path, {"job.sql": "SELECT 1".encode("utf-16")})
    with pytest.raises(FormatError, match=r"file gone\.sql cannot be read"):
        read_sql_files([tmp_path / "gone.sql"], "sql", "duckdb", Parser({}), tmp_path)
