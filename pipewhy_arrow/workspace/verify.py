"""``pipewhy verify``: check the whole store."""

from pathlib import Path

from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.tables.verify import DAMAGE
from pipewhy_arrow.store.layout import REFERENCED
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer


def verify(root: Path) -> Answer:
    rows = []
    with Store(root).read() as reader:
        for (digest,) in set(reader.catalog.execute(REFERENCED)):
            try:
                reader.files.read(digest)
            except StoreError as error:
                rows.append({"problem": error.message})
    return Answer(DAMAGE.from_rows(rows), Outcome.FOUND if rows else Outcome.CLEAR)
