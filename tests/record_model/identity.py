"""Give each element of identity a value, through commands alone."""

import shlex

COMMANDS = (
    "describe raw --master-id catalog:17 --level materialisation --dataset-ref https://example.org/datasets/raw",
    "describe raw.amount --field-id 3 --field-path amount",
    "describe staged --collection series --member totals --member counts",
    "alias raw landing/raw --namespace s3://lake",
    "resolve landing/raw --namespace s3://lake",
    "stitch counts totals --relation alternate --reason 'both summarise staged'",
    "resolve",
    "resolve nothing_of_this_name",
)


def produce(pipeline):
    for command in COMMANDS:
        result = pipeline.run("lineage", *shlex.split(command))
        assert result.exit_code == 0, result.output
