"""The incidents that are still to be posted to the webhook."""

from collections.abc import Collection
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.tables.incidents import OUTBOX
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.writer import Writer

_OWNER: Final = "outbox"


def unposted(reader: Reader) -> list[int]:
    digest = reader.live_files(_OWNER).get(_OWNER)
    return list(reader.files.read_batch(digest)["incident_id"].to_pylist()) if digest else []


def change_outbox(writer: Writer, *, add: Collection[int] = (), remove: Collection[int] = ()) -> None:
    ids = sorted({*unposted(writer), *add}.difference(remove))
    writer.update_named(_OWNER, {_OWNER: OUTBOX.batch({"incident_id": pa.array(ids, pa.int64())})})
