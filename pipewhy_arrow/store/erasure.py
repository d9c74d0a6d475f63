"""Write stored files anew without the text that has been erased."""

import os

import msgspec
import pyarrow as pa

from pipewhy_arrow.ledger.governance.erased_tables import erase_field, erase_json, erase_table
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.files import RESTORE, Files, Staging


def clean_table(files: Files, staging: Staging, digest: str, erase: Eraser) -> str:
    """Stage a clean copy of one of PipeWhy's own tables. Returns ``digest`` if it is clean already."""
    batch = files.read_batch(digest)
    clean = erase_table(batch, erase)
    return digest if clean.equals(batch, check_metadata=True) else staging.put(clean)


def clean_rows(files: Files, staging: Staging, digest: str, erase: Eraser) -> str:
    """The same for retained rows, a batch at a time. Their columns are renamed; their values stay."""
    path = files.path(digest)
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            reader = pa.ipc.open_file(file)
            schema = pa.schema([erase_field(field, erase) for field in reader.schema])
            if schema.equals(reader.schema.remove_metadata(), check_metadata=True):
                return digest
            # A copy gets a digest of its own, which would hide any damage.
            files.check(digest)
            copy = staging.open(schema)
            for number in range(reader.num_record_batches):
                columns = zip(reader.get_batch(number).columns, schema.types, strict=True)
                arrays = [values if values.type == to else values.view(to) for values, to in columns]
                copy.write(pa.RecordBatch.from_arrays(arrays, schema=schema))
    except (OSError, pa.ArrowInvalid) as error:
        raise StoreError(f"Cannot read the stored file {path}: {error}.", RESTORE) from error
    return copy.finish()


def is_clean(parsed: bytes, erase: Eraser) -> bool:
    """Whether an entry of the parse cache may be kept."""
    if not erase:
        return True
    value = msgspec.json.decode(parsed)
    return bool(erase_json(value, erase, codes=()) == value)
