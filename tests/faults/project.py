"""How a generated pipeline is described to PipeWhy: a config, with SQL files or with dbt's artifacts."""

import json
import re

from tests.faults.tables import NEWER

CONFIG = """\
[workspace]
float_tolerance = 1e-9

[[sources]]
uri = "warehouse.duckdb"

[incidents]
recurrence_window = "24h"
clock_domain = "utc"

[lineage]
"""
TABLE_NAME = re.compile(r"\b(raw|m\d\d)_\w+")


def write_config(root, tables, dbt):
    lineage = 'dbt = "target/manifest.json"\n' if dbt else 'sql = ["models/*.sql"]\n'
    growing = [
        f'\n[datasets.{table.name}]\nexpect = "{"any" if table.churning else "append"}"\n'
        for table in tables
        if table.growing
    ]
    (root / "pipewhy.toml").write_text(CONFIG + lineage + "".join(growing))
    (root / ("target" if dbt else "models")).mkdir()


def write_files(root, models, queries):
    for table in models:
        (root / "models" / f"{table.name}.sql").write_text(table.script(queries[table.name]))


def write_artifacts(root, tables, queries, run):
    """What ``dbt build`` leaves in ``target``. Run 0 is the first, and so is not incremental."""
    nodes = {unique_id(table): node(table, queries[table.name], run) for table in tables if table.query}
    sources = {
        unique_id(table): relation(table) | {"resource_type": "source"} for table in tables if not table.query
    }
    results = [{"unique_id": key, "status": "success"} for key in nodes]
    for name, kind, content in (
        ("manifest", "manifest/v12", {"nodes": nodes, "sources": sources}),
        ("run_results", "run-results/v6", {"results": results, "args": {"which": "build"}}),
    ):
        metadata = {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json",
            "adapter_type": "duckdb",
            "project_name": "shop",
            "invocation_id": f"run-{run}",
        }
        (root / "target" / f"{name}.json").write_text(json.dumps({"metadata": metadata, **content}))


def unique_id(table):
    return f"model.shop.{table.name}" if table.query else f"source.shop.raw.{table.name}"


def qualified(name):
    return f'"warehouse"."main"."{name}"'


def relation(table):
    place = {"package_name": "shop", "database": "warehouse", "schema": "main"}
    return place | {"name": table.name, "relation_name": qualified(table.name)}


def reference(found):
    return f"{{{{ source('raw', '{found[0]}') }}}}" if found[1] == "raw" else f"{{{{ ref('{found[0]}') }}}}"


def node(table, query, run):
    config = {"materialized": "view" if table.view else "table"}
    if table.newer:
        strategy = "delete+insert" if table.unique else "append"
        config = {"materialized": "incremental", "incremental_strategy": strategy, "unique_key": table.unique}
    template = f"{{% if is_incremental() %}} {table.newer.format(this='{{ this }}')} {{% endif %}}"
    compiled = query.replace(NEWER, table.newer.format(this=table.name) if run else "")
    return relation(table) | {
        "resource_type": "model",
        "language": "sql",
        "original_file_path": f"models/{table.name}.sql",
        "config": config,
        "depends_on": {"nodes": [unique_id(parent) for parent in table.parents]},
        "raw_code": TABLE_NAME.sub(reference, query).replace(NEWER, template),
        "compiled_code": TABLE_NAME.sub(lambda found: qualified(found[0]), compiled),
    }
