"""Render the Jinja in one of dbt's settings, if it is of a kind that is sure to end soon."""

from collections.abc import Callable
from typing import Any, Final

from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from pipewhy_arrow.schema.limits import DBT_SETTING

# No loop, assignment, power, repetition or padding: with those, a line can ask for years or terabytes.
_SYNTAX: Final = (
    *(nodes.Output, nodes.Literal, nodes.Name, nodes.Call, nodes.Keyword, nodes.Getitem, nodes.Slice),
    *(nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.Test, nodes.And, nodes.Or, nodes.Not),
    *(nodes.Concat, nodes.Add, nodes.Sub, nodes.Neg, nodes.Pair),
)
_CASTS: Final = ("as_text", "as_native", "as_bool", "as_number")
_FILTERS: Final = (
    *_CASTS,
    "d",
    "default",
    "first",
    "int",
    "last",
    "lower",
    "replace",
    "string",
    "trim",
    "upper",
)
_METHODS: Final = (
    "endswith",
    "lower",
    "lstrip",
    "replace",
    "rstrip",
    "split",
    "startswith",
    "strip",
    "upper",
)


class _Environment(SandboxedEnvironment):
    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _short(super().call(context, function, *args, **kwargs))


def render(template: str, **functions: Callable[..., Any]) -> str | None:
    """None if it fails, or needs more than ``functions``, conditions and simple work on text."""
    environment = _Environment(undefined=StrictUndefined)
    environment.globals.clear()
    environment.filters.update(dict.fromkeys(_CASTS, str))
    environment.filters["replace"] = lambda text, old, new: _short(str(text).replace(str(old), str(new)))
    try:
        tree = environment.parse(template)
        if not all(map(_is_simple, tree.find_all(nodes.Node))):
            return None
        return environment.from_string(tree).render(functions)
    except (TemplateError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None  # A template is the user's program, and fails with Python's own errors.
    except (RecursionError, SyntaxError, MemoryError):
        return None  # The ways in which Jinja, and then Python's compiler, give up on deep nesting.


def _is_simple(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Filter):
        return node.name in _FILTERS
    if isinstance(node, nodes.Getattr):
        return node.attr in _METHODS
    if isinstance(node, nodes.Call):
        return isinstance(node.node, nodes.Name | nodes.Getattr)
    return isinstance(node, _SYNTAX)


def _short(value: Any) -> Any:
    if isinstance(value, str) and len(value) > DBT_SETTING.most:
        raise OverflowError
    return value
