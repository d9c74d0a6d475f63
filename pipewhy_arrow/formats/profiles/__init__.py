"""Write lineage for other tools. ``lineage export`` calls ``profile_named``.

- ``arrow``, ``openlineage``, ``prov``, ``dcat`` and ``diagram`` hold the profiles.
- ``graph``: the datasets and edges that the text profiles share. ``iris``: their names in RDF.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Final

from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.schema.errors import RuleError, missing_extra
from pipewhy_arrow.schema.metadata import Metadata

# Each profile's module, and its name there.
_PLACES: Final = {
    "arrow": "arrow.PROFILE",
    "openlineage": "openlineage.PROFILE",
    "prov-json": "prov.PROV_JSON",
    "prov-n": "prov.PROV_N",
    "turtle": "prov.TURTLE",
    "dcat": "dcat.PROFILE",
    "mermaid": "diagram.MERMAID",
    "dot": "diagram.DOT",
}
NAMES: Final = tuple(_PLACES)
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
    module, attribute = _PLACES[name].split(".")
    try:
        profile: Profile = getattr(import_module(f"{__name__}.{module}"), attribute)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _FROM_EXTRA:
            raise
        raise missing_extra(f"The {name} profile", "prov") from error
    return profile
