"""Give each element of validation and of schema change a value, through commands alone."""

from tests.pipelines import rows_of


def produce(pipeline):
    def run(*arguments, exit_code=0):
        result = pipeline.run(*arguments, "--format", "json")
        assert result.exit_code == exit_code, result.output
        return rows_of(result)

    pins = ("--set", "source_version=7", "--set", "target_version=7")
    run("lineage", "assert", "vendor_feed", "vendor_copy", *pins)
    run("lineage", "stitch", "vendor_copy", "vendor_feed")
    held = [
        row["assertion_id"] for row in run("lineage", "validate", exit_code=1) if row["handling"] == "HELD"
    ]
    run(
        "lineage",
        "waive",
        *held,
        "--role",
        "shop steward",
        "--reason",
        "the vendor corrects a version in place",
    )
    run("lineage", "validate")
    run("impact", "raw.amount", "--rename", "cents")
    run("impact", "raw.amount", "--retype", "DOUBLE")
