"""Give each element of exchange and disposal a value, and issue each of their documents."""

from tests.pipelines import Pipeline


def produce(pipeline):
    order = [
        "--mode",
        "redact",
        "--trigger",
        "lawful-erasure",
        "--reason",
        "Request 17",
        "--role",
        "shop steward",
    ]
    (pipeline.root / "other").mkdir()
    other = Pipeline(pipeline.root / "other").workspace
    other.lineage_assert("their_feed", "their_table")
    (other.root / "theirs.arrow").write_bytes(other.lineage_export().data)
    for command in (
        ["lineage", "import", other.root / "theirs.arrow"],
        ["lineage", "export", "--profile", "arrow", "--output", pipeline.root / "lineage.arrow"],
        ["lineage", "dispose", "raw.amount", *order],
        ["gc"],
    ):
        result = pipeline.run(*command)
        assert result.exit_code == 0, result.output
