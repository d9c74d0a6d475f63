from pathlib import Path

import pytest

from pipewhy_arrow.formats.dbt.profile import DbtTarget, DuckdbFile, read_project, read_target
from pipewhy_arrow.schema.errors import FormatError
from tests.formats.dbt_projects import isolate, write_project

PROFILES = (Path(__file__).parents[2] / "fixtures/dbt_profile/profiles.yml").read_text("utf-8")


@pytest.fixture
def project(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("STAGE", "qa")
    monkeypatch.setenv("DBT_ENV_SECRET_X", "hunter2")
    monkeypatch.delenv("UNSET", raising=False)
    write_project(tmp_path / "shop", "type: duckdb, path: own.duckdb")
    return tmp_path / "shop"


def target(project, path=None):
    if path:
        write_project(project, f'type: duckdb, path: "{path}"')
    return read_target(read_project(project))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_database_and_what_is_attached(project, encoding, newline):
    (project / "profiles.yml").write_text(PROFILES, encoding, newline=newline)
    files = (DuckdbFile(project / "données/dev.duckdb"), DuckdbFile(project / "raw.duckdb", alias="landing"))
    assert target(project) == DbtTarget("dev", files, ())


@pytest.mark.parametrize(
    "attached",
    ['path: "host=db user=me", options: {TYPE: postgres}', 'path: "host=db password=Hunter2"'],
)
def test_a_connection_string_is_not_taken_for_a_file(project, attached):
    write_project(project, f"type: duckdb, path: wh.duckdb, attach: [{{{attached}}}]")
    found = target(project)
    assert [file.path.name for file in found.files] == ["wh.duckdb"]
    assert len(found.problems) == 1
    assert "host=" not in repr(found)


def test_profiles_are_looked_for_in_dbts_order(project, tmp_path, monkeypatch):
    write_project(project, "type: duckdb, path: home.duckdb", tmp_path / ".dbt")
    write_project(project, "type: duckdb, path: chosen.duckdb", project / "conf")
    assert target(project).files[0].path.stem == "own"
    (project / "profiles.yml").unlink()
    assert target(project).files[0].path.stem == "home"
    monkeypatch.setenv("DBT_PROFILES_DIR", "conf")
    assert target(project).files[0].path.stem == "chosen"
    monkeypatch.setenv("DBT_PROFILES_DIR", "nowhere")
    with pytest.raises(FormatError, match=r"no profiles\.yml"):
        target(project)


def test_the_environment_chooses_the_target(project, monkeypatch):
    (project / "profiles.yml").write_text(PROFILES, "utf-8")
    monkeypatch.setenv("DBT_TARGET", "prod")
    assert target(project) == DbtTarget("prod", (), (), "postgres")


def test_the_environment_wins_over_a_dotenv_file(project):
    (project / ".env").write_text("# Ours\nexport UNSET='real'\nSTAGE=dev\nDBT_ENV_SECRET_Y=hunter2\n")
    written = "{{ env_var('UNSET', 'dev') }}_{{ env_var('STAGE') }}.db"
    assert target(project, written).files == (DuckdbFile(project / "real_qa.db", "real_${STAGE}.db"),)
    found = target(project, "{{ env_var('DBT_ENV_SECRET_Y') }}_{{ env_var('STAGE') }}.db")
    assert (found.files, "made from a secret" in found.problems[0]) == ((), True)


def test_the_manifest_follows_target_path(project, monkeypatch):
    (project / "dbt_project.yml").write_text("profile: shop\ntarget-path: build")
    assert read_project(project).manifest == project / "build/manifest.json"
    monkeypatch.setenv("DBT_TARGET_PATH", "out")
    assert read_project(project).manifest == project / "out/manifest.json"


@pytest.mark.parametrize(
    ("written", "path", "template"),
    [
        ("{{ env_var('STAGE') }}.db", "qa.db", "${STAGE}.db"),
        ("{{ env_var('STAGE') | upper }}.db", "QA.db", None),
        ("{{ env_var('UNSET', 'dev') | as_text }}.db", "dev.db", None),
        ("{{ var('name', 'dev') }}.db", "dev.db", None),
        ("{{ env_var('DBT_ENV_SECRET_X') }}.db", "hunter2.db", "${DBT_ENV_SECRET_X}.db"),
    ],
)
def test_a_path_is_rendered(project, written, path, template):
    assert target(project, written).files == (DuckdbFile(project / path, template),)


@pytest.mark.parametrize(
    ("written", "says"),
    [
        (":memory:", "in memory"),
        ("md:shop?motherduck_token=hunter2", "MotherDuck"),
        ("s3://key:hunter2@bucket/a.db", "not a local"),
        ("{{ env_var('UNSET') }}", "UNSET, which is not set"),
        ("{{ env_var('DBT_ENV_SECRET_X') | upper }}", "made from a secret"),
        ("{{ my_macro('hunter2') }}", "only dbt can render"),
        ("{{ 1 / 0 }}", "only dbt can render"),
    ],
)
def test_a_database_that_is_no_local_file_is_a_problem(project, written, says):
    found = target(project, written)
    assert found.files == ()
    assert says in found.problems[0]
    assert "hunter2" not in str(found).lower()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "no settings"),
        ("shop:\n\tpassword: hunter2", "not valid YAML at line 2"),
        ("shop:\n  password: 'hunter2", "not valid YAML"),
        ("other: {}", "no profile 'shop'"),
        ("shop: {target: dev, outputs: [hunter2]}", "no target 'dev'"),
        ("shop: {outputs: {default: {password: hunter2}}}", "'type' is missing"),
        ("""shop: {target: "{{ env_var('DBT_ENV_SECRET_X') }}"}""", "made from a secret"),
    ],
)
def test_a_bad_profile_is_named_and_never_quoted(project, text, says):
    (project / "profiles.yml").write_text(text)
    with pytest.raises(FormatError, match=says) as caught:
        target(project)
    assert "hunter2" not in str(caught.value)
