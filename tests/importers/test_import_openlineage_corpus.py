"""Events that real producers wrote give the edges that were computed without PipeWhy."""

import json

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.importers.openlineage import take

ENDS = """
    SELECT DISTINCT level, source_namespace || '/' || source_name AS source, source_column,
        target_namespace || '/' || target_name AS target, target_column
    FROM assertions
"""


def test_every_case_gives_its_edges_and_a_second_import_adds_nothing(corpus, tmp_path):
    answers = json.loads((corpus / "expected.json").read_text())
    cases = {name: answer for name, answer in answers.items() if name.startswith("openlineage/")}
    assert len(cases) > 20
    for at, (name, answer) in enumerate(cases.items()):
        root = tmp_path / str(at)
        root.mkdir()
        (root / "pipewhy.toml").touch()
        paths = sorted((corpus / name).iterdir()) if (corpus / name).is_dir() else [corpus / name]
        with edit_ledger(root) as opened:
            report = take(opened, paths)
        with edit_ledger(root) as opened:
            take(opened, paths[::-1])
            assert opened.ledger.added() == {}, name
        rows = Workspace(root).sql(ENDS).batch.to_pylist()
        assert not [line for line in report if line.outcome == "REJECTED"], name
        assert sum(line.records for line in report if line.outcome == "TAKEN") == answer["events"], name
        edges = sorted([row["source"], row["target"]] for row in rows if row["level"] == "dataset")
        assert edges == answer["edges"], name
        assert sum(row["target_column"] is not None for row in rows) == answer["column_edge_count"], name
