"""The logic record of a dbt model or snapshot: its code, the macros that it reaches, and its config."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Final

from msgspec.structs import replace

from pipewhy_arrow.formats.dbt.artifacts import Manifest, Node
from pipewhy_arrow.formats.dbt.hooks import HOOKS, HookReader, hooks
from pipewhy_arrow.formats.dbt.materialization import materialization_of
from pipewhy_arrow.ledger.names import endings
from pipewhy_arrow.ledger.payload import Logic, Materialization
from pipewhy_arrow.logic.parser import Parser, adapter_dialect
from pipewhy_arrow.logic.script import Name, digest
from pipewhy_arrow.logic.template import DECLARED, PLACEHOLDER, Template, python_digest
from pipewhy_arrow.schema.codes import LogicOrigin
from pipewhy_arrow.schema.secrets import mask_sql

_PARENT_ADAPTERS: Final = {"redshift": "postgres", "databricks": "spark"}

# Any other key counts, since a custom materialization may read it. A node's name and place are
# here because they say which table it is, not what is in it.
_INERT: Final = frozenset(
    {"access", "alias", "cluster_id", "concurrent_batches", "contract", "database", "description", "docs"}
    | {"enabled", "freshness", "grants", "copy_grants", "group", "indexes", "labels", "meta"}
    | {"latest_version_pointer", "on_configuration_change", "on_error", "persist_docs", "query_tag"}
    | {"quoting", "schema", "snowflake_warehouse", "static_analysis", "tags", "target_database"}
    | {"target_schema"}
)
_DEFAULTS: Final = {"lookback": 1, "on_schema_change": "ignore"}

_RUNS_SQL: Final = frozenset({"run_query", "statement"})
_FROM_OUTSIDE: Final = _RUNS_SQL | {"var", "env_var", "target", "flags", "graph", "execute"}


class Macros:
    """The macros of a project and its packages. dbt's own are left out: an upgrade is no edit."""

    def __init__(self, manifest: Manifest, dialect: str, parser: Parser) -> None:
        adapter = manifest.metadata.adapter_type or ""
        self._adapters = (adapter, _PARENT_ADAPTERS.get(adapter, adapter), "default")
        self._project = manifest.metadata.project_name
        self._dialect = dialect
        self._parser = parser
        self._code: dict[str, dict[str, str]] = defaultdict(dict)
        self._read: dict[tuple[str, str], Template] = {}
        built_in = {"dbt", *(f"dbt_{name}" for name in self._adapters)} - {self._project}
        for macro in (manifest.macros or {}).values():
            if macro.package_name not in built_in:
                self._code[macro.name][macro.package_name] = macro.macro_sql

    def materialization(self, name: str) -> list[str]:
        """The names that a custom materialization would have."""
        return [
            f"{package}.{macro}" for macro in self._variants(name) for package in self._code.get(macro, ())
        ]

    def reached(self, names: Iterable[str], package: str) -> list[Template]:
        """The macros that code in ``package`` reaches through ``names``, in a stable order."""
        found: dict[tuple[str, str], Template] = {}
        pending = [(name, package) for name in names]
        while pending:
            name, caller = pending.pop()
            for key in self._resolve(name, {caller, package}):
                if key not in found:
                    found[key] = self._template(*key)
                    pending += [(inner, key[0]) for inner in found[key].names]
        return [found[key] for key in sorted(found)]

    def code(self, name: str, package: str) -> str | None:
        """Of the macro that a name in ``package`` calls, unless there are several versions."""
        found = self._resolve(name, {package}) or [(owner, name) for owner in self._code.get(name, ())]
        return self._code[found[0][1]][found[0][0]] if len(found) == 1 else None

    def _variants(self, materialization: str) -> list[str]:
        return [f"materialization_{materialization}_{adapter}" for adapter in self._adapters]

    def _resolve(self, name: str, near: set[str]) -> list[tuple[str, str]]:
        owner, _, bare = name.rpartition(".")
        packages = [
            package
            for package in self._code.get(bare, ())
            # An old manifest does not name its project, so any package could be it.
            if (package == owner if owner else package in near or self._project in (package, None))
        ]
        if not packages and owner not in ("", "dbt"):
            return []
        # Which package's version `adapter.dispatch` picks is set outside the manifest.
        versions = (f"{adapter}__{bare}" for adapter in self._adapters)
        return [(package, bare) for package in packages] + [
            (package, version)
            for version in versions
            for package in self._code.get(version, ())
            if packages or self._project in (package, None)
        ]

    def _template(self, package: str, name: str) -> Template:
        if (package, name) not in self._read:
            code = mask_sql(self._code[name][package], self._dialect)
            self._read[package, name] = self._parser.template(code, self._dialect)
        return self._read[package, name]


def data_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that count, less hooks. Unset ones are left out, as each dbt release adds some.

    >>> data_settings({"materialized": "table", "tags": ["daily"], "unique_key": None, "lookback": 1})
    {'materialized': 'table'}
    """
    return {
        key: value
        for key, value in config.items()
        if key not in _INERT and key not in HOOKS and _is_set(value) and value != _DEFAULTS.get(key)
    }


def _is_set(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_is_set, value.values()))
    return value is not None and value != []


class LogicReader:
    """Reads the code of the nodes of one manifest.

    ``rendered_anew`` holds the code digests of those read so far whose Jinja asks for the clock or chance.
    ``written`` are the tables that hooks write, other than a model's own, by their names' endings.
    """

    def __init__(self, manifest: Manifest, parser: Parser) -> None:
        self.dialect = adapter_dialect(manifest.metadata.adapter_type or "")
        self.rendered_anew: set[str] = set()
        self._parser, self._manifest = parser, manifest
        self._macros = Macros(manifest, self.dialect, parser)
        nodes = [*manifest.nodes.values(), *(manifest.sources or {}).values()]
        self._hooks = HookReader(nodes, self._macros.code, self.dialect)
        self.written = {table for node in nodes for table in self._hooks.writes(node, _run_by(node)).tables}

    def is_hooked(self, node: Node, when: str = "post-hook") -> bool:
        """Whether a hook of its own, or one of another model, may change the node's table."""
        own = [sql for at, sql in hooks(node.config or {}) if at == when]
        named = not self.written.isdisjoint(endings(node.dotted.casefold()))
        return named or self._hooks.writes(node, own).own

    def read(
        self, node: Node, ephemerals: Sequence[Logic], functions: Sequence[str] = ()
    ) -> tuple[Logic, list[Name]]:
        """The node's logic, and the tables and files that its SQL names.

        ``ephemerals`` is the logic of its ephemeral parents, which dbt pastes into its SQL.
        ``functions`` are digests of the project's functions that it calls, which its SQL only names.
        """
        if node.language == "python":
            return self._python(node, mask_sql(node.code, "python"), ephemerals), []
        code = mask_sql(node.code, self.dialect)
        sql = mask_sql(node.compiled, self.dialect) or None
        script = (
            self._parser.parse(sql, self.dialect) if sql else self._parser.parse_outline(code, self.dialect)
        )
        own = self._parser.template(code, self.dialect)
        templates = [own, *self._macros.reached(own.names, node.package_name)]
        names = {name for template in templates for name in template.names}
        code_digest = digest([part.digest for part in templates], [part.code_digest for part in ephemerals])
        volatile = script.volatile or any(part.volatile_jinja for part in templates)
        if any(part.volatile_jinja for part in templates) or any(
            part.code_digest in self.rendered_anew for part in ephemerals
        ):
            self.rendered_anew.add(code_digest)
        rendered = [name for name in script.inputs if PLACEHOLDER in (name.path or name.dotted).lower()]
        opaque = script.opaque or any(name.dotted.lower() != DECLARED for name in rendered)
        if sql is None:
            volatile |= any(part.volatile_sql for part in templates)
            opaque |= not _FROM_OUTSIDE.isdisjoint(names) or any(part.opaque for part in ephemerals)
        how = materialization_of(
            node,
            code,
            sql,
            partial(self._relation, node),
            self.is_hooked(node) or self._is_hooked_before(node),
        )
        logic = Logic(
            origin=LogicOrigin.DBT,
            code=code,
            sql=sql,
            dialect=self.dialect,
            parser=self._parser.version,
            code_digest=code_digest,
            # SQL that `run_query` runs is not in the compiled SQL, so the code counts as config.
            config_digest=self._config_digest(node, "" if _RUNS_SQL.isdisjoint(names) else code_digest),
            sql_digest=script.digest if sql else None,
            volatile=volatile or any(part.volatile for part in ephemerals),
            stateful=_keeps_rows(node) or any(_is_this(name, node) for name in script.inputs),
            opaque=opaque,
            materialization=replace(how, functions=digest(functions)) if functions else how,
        )
        return logic, [name for name in script.inputs if name not in rendered]

    def _is_hooked_before(self, node: Node) -> bool:
        """Before an incremental run, a hook can change the table too."""
        earlier = (sql for when, sql in hooks(node.config or {}) if when == "pre-hook" and _keeps_rows(node))
        return any(re.search(r"\bthis\b", sql) for sql in earlier) and self.is_hooked(node, "pre-hook")

    def _relation(self, node: Node, name: str) -> str | None:
        listed = self._manifest.nodes | (self._manifest.sources or {})
        parents = [listed[key] for key in (node.depends_on and node.depends_on.nodes) or () if key in listed]
        found = {parent.relation_name for parent in parents if parent.name == name}
        return found.pop() if len(found) == 1 else None

    def _python(self, node: Node, code: str, ephemerals: Sequence[Logic]) -> Logic:
        return Logic(
            origin=LogicOrigin.DBT,
            code=code,
            sql=None,
            dialect=self.dialect,
            parser=self._parser.version,
            code_digest=digest(python_digest(code), [part.code_digest for part in ephemerals]),
            config_digest=self._config_digest(node, ""),
            sql_digest=None,
            stateful=_keeps_rows(node),
            opaque=True,
            materialization=Materialization(external=True) if node.materialized == "external" else None,
        )

    def _config_digest(self, node: Node, side_effects: str) -> str:
        """Covers all that shapes the data and is not in the compiled SQL."""
        config = node.config or {}
        found: list[tuple[str, Template]] = [
            (when, self._parser.template(mask_sql(sql, self.dialect), self.dialect))
            for when, sql in hooks(config)
        ]
        names = [name for _, hook in found for name in hook.names]
        macros = self._macros.reached(
            names + self._macros.materialization(node.materialized), node.package_name
        )
        return digest(
            _without_clock(data_settings(config), node.code),
            [(when, hook.digest) for when, hook in found],
            [macro.digest for macro in macros],
            side_effects,
        )


def _run_by(node: Node) -> list[str]:
    """A node's hooks. An operation is itself one, that runs at the start or the end."""
    if node.resource_type == "operation":
        return [node.code, node.compiled]
    return [sql for when, sql in hooks(node.config or {}) if when != "sql-header"]


def _without_clock(settings: dict[str, Any], code: str) -> object:
    """``config()`` is rendered before dbt records it, so a clock in it would look like an edit."""
    if not re.search(r"config\s*\([^}]*(run_started_at|\.(now|utcnow|today)\s*\()", code):
        return settings
    return re.sub(r"\d{4}-\d\d-\d\d([ T][\d:.+]+)?", "", repr(sorted(settings.items())))


def names_node(name: Name, node: Node) -> bool:
    """Whether a name in SQL is the node's name, or an ending of it."""
    return name.path is None and f".{node.dotted}".casefold().endswith(f".{name.dotted}".casefold())


def _is_this(name: Name, node: Node) -> bool:
    return len(name.parts) > 1 and names_node(name, node)


def _keeps_rows(node: Node) -> bool:
    return node.resource_type == "snapshot" or node.materialized == "incremental"
