"""The SQL of a full refresh, cut from an incremental run's. Jinja itself renders both as the oracle."""

import jinja2
import pytest

from pipewhy_arrow.formats.dbt.materialization import full_refresh_sql

IF, END = "{% if is_incremental() %}", "{% endif %}"
NEWER = "d > (select max(d) from {{ this }})"


def rendered(code, incremental):
    names = {"ref": "db.{}".format, "var": lambda _: 7, "config": lambda **_: "", "this": "db.own"}
    return jinja2.Template(code).render(is_incremental=lambda: incremental, **names)


@pytest.mark.parametrize("incremental", [True, False])
@pytest.mark.parametrize(
    "code",
    [
        f"select a from {{{{ ref('t') }}}} {IF} where {NEWER} {END}",
        f"{{{{ config(x=1) }}}} select a * {{{{ var(1) }}}} from t where a {IF} and {NEWER} {END} limit 1",
        f"select a from t where {IF} {NEWER} {{% else %}} d > 0 {END}",
        "select a from t {%- if not is_incremental() %} where d > 0 {%- endif %}",
        f"select a from t {IF} where {NEWER} {END} union select a from u {IF} where {NEWER} {END}",
        f"select {{% for c in 'ab' %}} {{{{ c }}}}, {{% endfor %}} 1 {IF} where d > {{{{ var(1) }}}} {END}",
    ],
)
def test_it_is_what_jinja_renders(code, incremental):
    found = full_refresh_sql(code, rendered(code, incremental), "db.{}".format)
    assert found.split() == rendered(code, False).split()


def test_what_only_dbt_could_render_is_unknown():
    code = f"select a from t where {IF} {NEWER} {{% else %}} d > {{{{ var('v') }}}} {END}"
    assert full_refresh_sql(code, rendered(code, True), "db.{}".format) is None
