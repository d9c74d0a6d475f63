"""Keep the owners that lineage files name."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.declare import U64
from pipewhy_arrow.schema.tables.ledger_governance import OWNERS


def keep_owners(draft: Draft, owners: Mapping[int, str], described: Collection[int] = ()) -> None:
    """Add a row for each dataset whose owner is new or changed, or gone if it is among the ``described``."""
    table = draft.table(OWNERS)
    before = dict(zip(table["artifact_id"].to_pylist(), table["owner_id"].to_pylist(), strict=True))
    now = dict(zip(owners, draft.intern(list(owners.values())).tolist(), strict=True))
    changed = sorted(id_ for id_ in {*described, *now} if before.get(id_) != now.get(id_))
    draft.append(OWNERS, len(changed), artifact_id=changed, owner_id=pa.array(map(now.get, changed), U64))
