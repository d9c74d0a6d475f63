"""Registries filled through the public functions."""

from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.registry import IncidentRegistry
from tests.lineage.timed import ranked

REGISTRY_ID = "0123456789abcdef" * 2
POLICY = IncidentPolicy(10, "utc")
EMPTY = IncidentRegistry(REGISTRY_ID, POLICY)


def register(registry, scan, seen, **options):
    ranking = ranked(seen, (str(scan), str(scan + 1)), **options)
    return registry.register(incident_observations(ranking, registry.policy))


def state(registry):
    return {name: values.tolist() for name, values in registry.export_arrays().items()}


def tables(registry):
    return registry.episodes, registry.events, registry.keys
