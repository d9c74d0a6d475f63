import pytest

from pipewhy_arrow.formats.dbt.artifacts import Node
from pipewhy_arrow.formats.dbt.hooks import HookReader, Writes

ORDERS, LOG = (Node("model", name, database="db", schema="mart") for name in ("orders", "log"))
MACROS = {
    "note": "{% macro note(s) %} insert into {{ place() }} values ('{{ s }}; {{ this }}') {% endmacro %}",
    "place": """{% macro place() %}{% set r = api.Relation.create(schema=s(), identifier='events') %}
        {{ return(r) }}{% endmacro %}""",
    "queried": """{% macro queried() %}{% set q %} update ops.runs set n = 1 {% endset %}
        {% do run_query(q) %}{{ log('done') }}{% endmacro %}""",
    "purge": "{% macro purge(t) %} delete from {{ t }} {% endmacro %}",
    "built": "{% macro built() %}{% set r = run_query('delete from ' ~ this) %}{% endmacro %}",
    "loop": "{% macro loop() %}{{ loop() }}{{ loop() }}{% endmacro %}",
}


def writes(hook):
    return HookReader([ORDERS, LOG], lambda name, _: MACROS.get(name), "postgres").writes(ORDERS, [hook])


@pytest.mark.parametrize(
    ("hook", "tables"),
    [
        ("grant select, update on {{ this }} to r; analyze {{ this }}", ""),
        ("alter table {{ this }} add primary key (id)", ""),
        ("INSERT INTO \"Audit\".runs SELECT '{{ this }}', count(*) FROM {{ this }}", "audit.runs"),
        ("insert into {{ target.schema }}.runs(note) values ('delete from orders')", "runs"),
        ("insert into {{ this.schema }}.runs values (1) on conflict (id) do update set n = 2", "mart.runs"),
        ("create table if not exists {{ this }}_copy as table {{ this }}", "db.mart.orders_copy"),
        ("insert into {{ ref('log') }} values (1)", "db.mart.log"),
        ("delete from archive.orders", "archive.orders"),
        ("{{ note('built') }}", "events"),
        ("{{ queried() }}", "ops.runs"),
    ],
)
def test_a_hook_that_leaves_its_model_alone(hook, tables):
    assert writes(hook) == Writes(False, frozenset(tables.split()))


@pytest.mark.parametrize(
    "hook",
    [
        "delete from {{ this }} where id < 0",
        "update orders set n = 1",
        "update {{ target.schema }}.{{ this.name }} set n = 1",
        "update o set n = 1 from {{ this }} o",
        "insert into audit values (1); truncate {{ this }}",
        "{% if x %} insert into audit values (1) {% else %} delete from {{ this }} {% endif %}",
        "truncate audit, {{ this }}",
        "truncate audit cascade",
        "alter table spare rename to orders",
        "insert into {{ var('table') }} values (1)",
        "call tidy()",
        "select tidy()",
        *(f"{{{{ {name}(this) }}}}" for name in ("purge", "built", "loop", "unknown")),
    ],
)
def test_a_hook_that_may_change_its_model(hook):
    assert writes(hook).own
