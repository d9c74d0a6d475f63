"""The profiles of ``lineage export``. Each is a module here, of the profile's name, with a ``PROFILE``."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Final

from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.errors import RuleError, missing_extra
from pipewhy_arrow.schema.metadata import Metadata

NAMES: Final = ("arrow", "openlineage", "prov-json", "prov-n", "turtle", "dcat", "mermaid", "dot")
_FROM_EXTRA: Final = ("prov", "rdflib")


@dataclass(frozen=True)
class Profile:
    """``write`` gets rows that are already scoped and redacted, and the payload's heading and limitations."""

    crosswalk: Crosswalk
    write: Callable[[Extract, Metadata], bytes]
    binary: bool = False


def profile_named(name: str) -> Profile:
    """Only that profile is imported, since another may need an extra."""
    if name not in NAMES:
        raise RuleError("crosswalk", f"There is no profile {name!r}.", f"It can be {', '.join(NAMES)}.")
    try:
        profile: Profile = import_module(f"{__name__}.{name.replace('-', '_')}").PROFILE
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _FROM_EXTRA:
            raise
        raise missing_extra(f"The {name} profile", "prov") from error
    return profile
