"""The contract's answers at the edges of the API: unknown policies, plain inputs, and files that travel."""

import json
import re
from enum import Enum, IntEnum, IntFlag
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipewhy_arrow as pw
from docs.build_reference import declarations
from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.schema import errors
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.bundles import BUNDLE_TABLES
from tests.pipelines import demo_copy, pipewhy

ROOT = Path(__file__).parents[2]
CONTEXT = pw.LineageContext("n", "v", "s", pw.Coverage.COMPLETE_WITHIN_SCOPE)
EDGES = {
    "edge_id": [1, 2],
    "source_id": [1, 2],
    "target_id": [2, 3],
    "relation": [0, 1],
    "evidence_id": [5, 5],
    "transform_id": [None, 7],
}
POLICY = pw.IncidentPolicy(1000, "utc")


def graph(edges=EDGES):
    return pw.LineageGraph(CONTEXT, np.array([1, 2, 3], np.int16), edges, pa.array([5], pa.int8()), [7])


def seen(name, value, **policy):
    tables = {1: pa.table({"a": [1]}), 2: pa.table({"a": [value]})}
    real = pw.observe(pw.ObservationContext(name, "n", "v", "s"), tables, observed_at_ns=value).observations
    return pw.ArtifactObservations(pw.ObservationContext(name, "n", "v", "s", **policy), real.batch)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("clauses")
    workspace = demo_copy(root / "shop")
    workspace.export(root / "bundle")
    workspace.export(root / "values", values=True)
    workspace.archive_incidents(root / "archive")
    return workspace


@pytest.mark.parametrize("field", ["algorithm_id", "profile_id", "schema_id"])
def test_an_unsupported_policy_shows_nothing(field):
    before, after = seen("a", 1, **{field: "md5"}), seen("b", 2, **{field: "md5"})
    evidence, index = pw.Evidence(5, pw.EvidenceKind.DECLARED, "p", "v", True), pw.LineageIndex(graph())
    for observations in (before, after):
        check = pw.check_copy(graph(), observations, 1, evidence)
        assert (check.status, check.content_reason) == (
            pw.CheckStatus.INCOMPARABLE,
            pw.Reason.POLICY_MISMATCH,
        )
    divergence = pw.divergence_candidates(index, before, after)
    exposed = pw.impact(index, [1], divergence)
    assert (len(divergence.batch), exposed.potential_count, exposed.observed_changed_count) == (0, 2, 0)
    assert set(exposed.columns["status"].tolist()) == {pw.Status.INCOMPARABLE}


@pytest.mark.parametrize("field", ["algorithm_id", "profile_id", "schema_id"])
def test_a_saved_registry_of_an_unsupported_policy_is_refused(field):
    after = seen("b", 2)
    divergence = pw.divergence_candidates(pw.LineageIndex(graph()), seen("a", 1), after)
    ranking = pw.rank_earliest(divergence, pw.ObservationWindows.of(after, "utc"))
    assert (ranking.status, ranking.columns["finished_at_ns"].tolist()) == (
        pw.RankingStatus.UNIQUE_EARLIEST,
        [2],
    )
    update = pw.IncidentRegistry("0" * 32, POLICY).register(pw.incident_observations(ranking, POLICY))
    saved = dict(update.registry.export_arrays())
    assert len(pw.IncidentRegistry.from_arrays(saved).episodes) == 1
    ours = getattr(after.context, field).encode()
    saved["keys_payload"] = saved["keys_payload"].tobytes().replace(ours, b"x" * len(ours))
    with pytest.raises(pw.SchemaVersionError, match="algorithm, profile or schema"):
        pw.IncidentRegistry.from_arrays(saved)


@pytest.mark.parametrize(
    "given",
    [
        dict,
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        lambda edges: pd.DataFrame(edges, index=[7, 3], dtype="Int32"),
        lambda edges: duckdb.from_arrow(pa.table(edges)),
        lambda edges: pa.concat_tables([pa.table(edges)[:1], pa.table(edges)[1:]]).to_reader(),
        lambda edges: edges | {"edge_id": np.array([1, 2], np.int8), "relation": np.array([0, 1], np.uint64)},
    ],
)
def test_edges_come_in_any_table_and_any_integer_type(given):
    assert graph(given(EDGES)).batch.to_pydict() == EDGES | {"transform_id": [pw.NULL_ID, 7]}


@pytest.mark.parametrize("given", [dict, pa.table])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("edge_id", np.array([1, -2])),
        ("edge_id", [1, None]),
        ("edge_id", [1.0, 2.0]),
        ("relation", np.array([0, 257])),
        ("relation", [False, True]),
        ("transform_id", np.array([-1, 7])),
    ],
)
def test_a_value_that_does_not_fit_is_never_wrapped_or_rounded(given, name, values):
    with pytest.raises(pw.InvalidInputError, match=f"edges.{name}"):
        graph(given(EDGES | {name: values}))


def test_the_errors_and_enums_that_the_manual_names_are_public():
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.name != "reference.md"]
    named = {
        word for page in pages for word in re.findall(r"`(?:pw\.)?(\w+)", page.read_text(encoding="utf-8"))
    }
    enums = declarations()[1]
    wanted = named & {*(enum.__name__ for enum in enums), *(n for n in vars(errors) if n.endswith("Error"))}
    wanted |= {enum.__name__ for enum in enums if issubclass(enum, IntEnum | IntFlag)}
    assert {"ReadError", "Level"} <= wanted <= set(pw.__all__)
    assert issubclass(pw.Role, Enum)


def test_pandas_takes_an_answer_as_the_manual_says(shop):
    answer = shop.incidents()
    frames = [answer.batch.to_pandas(), pl.DataFrame(answer)]
    frames += [pd.DataFrame.from_arrow(answer)] if hasattr(pd.DataFrame, "from_arrow") else []
    assert {tuple(frame["dataset"]) for frame in frames} == {("shop.main.raw_payments",)}


def test_an_episode_is_episode_id_in_every_view(shop):
    with shop.connect() as connection:
        query = "SELECT table_name FROM duckdb_columns() WHERE column_name = 'incident_id' AND NOT internal"
        views = {name for (name,) in connection.sql(query).fetchall() if not name.startswith("stored_")}
        assert {"incidents", "findings"} <= views
        assert not any(name.startswith("registry") for name in views)
        pairs = connection.sql(
            """SELECT link.artifact_id, candidates.artifact_id FROM incident_episodes AS link
            JOIN registry_assignments USING (episode_id) JOIN candidates USING (candidate_index)"""
        ).fetchall()
    assert len(pairs) > 1
    assert all(linked == registered for linked, registered in pairs)


def test_an_archive_loads_as_a_registry(shop):
    folder = shop.root.parent / "archive"
    registry = pw.load_registry(folder)
    stored = shop.sql("SELECT registry_id, occurrence_count FROM registry_episodes").batch
    assert registry.episodes["occurrence_count"].equals(stored["occurrence_count"])
    assert {registry.registry_id} == set(stored["registry_id"].to_pylist())
    tables = (pq.read_table(folder / f"registry_{name}.parquet") for name in ("episodes", "events", "keys"))
    assert pw.IncidentRegistry.from_tables(*tables).keys.equals(registry.keys)
    with pytest.raises(pw.NotFoundError, match=registry.registry_id):
        pw.load_registry(folder, "f" * 32)
    assert len(pw.load_registry(ROOT / "fixtures/formats/1/archive").episodes)


@pytest.mark.parametrize("folder", ["bundle", "values", "archive"])
def test_every_file_says_where_it_is_from_and_what_it_cannot_tell(shop, folder):
    package = read_package(shop.root.parent / folder)
    for name, table in package.tables.items():
        metadata = read_metadata(table.schema)
        origin = metadata.context[package.manifest.kind.value]
        assert (origin["team"], origin["last_snapshot"], bool(metadata.limitations)) == ("shop", 15, True), (
            name
        )


def test_a_file_names_its_codes(shop):
    for name, spec in BUNDLE_TABLES.items():
        schema = pa.ipc.open_file(shop.root.parent / f"bundle/{name}.arrow").schema
        for column in spec.columns:
            if column.codes and pa.types.is_integer(column.type):
                (names,) = schema.field(column.name).metadata.values()
                assert json.loads(names) == {str(code.value): code.name for code in column.codes}
    field = pa.ipc.open_file(shop.root.parent / "bundle/impact.arrow").schema.field("status")
    assert json.loads(field.metadata[b"pipewhy.codes"])["2"] == "ADDED"


@pytest.mark.parametrize("command", ["incidents", "verify"])
def test_an_answer_prints_as_its_command_does(shop, command):
    assert f"{getattr(shop, command)()}\n" == pipewhy(shop.root, command, "--format", "table").stdout


def test_a_notebook_shows_the_summary_above_the_rows(shop):
    answer = shop.why()
    page = ElementTree.fromstring(answer._repr_html_())
    assert page.find("pre").text.splitlines()[0] == str(answer).splitlines()[0]
    assert "entry point" in str(answer).splitlines()[0]
    assert page.find("details//table") is not None
    assert "Only the first 100 of 500 rows" in str(shop.sql("FROM range(500)"))
