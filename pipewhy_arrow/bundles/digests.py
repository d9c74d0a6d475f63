"""One-way digests, which stand in for fingerprints where values may not leave.

A fingerprint is a sum of hashes that can be inverted. The difference of two scans' sums is therefore the
hash of what was added, and gives a new row's cells exactly. A digest of the sum only tests equality.

A dataset's digest is the same in every workspace, so that another team can match its copy. A column or a
partition may have few enough possible contents to try them all, so its digest is keyed with a secret that
stays in the store.
"""

import hashlib
from collections.abc import Mapping
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.editing import Tables, column, replaced, reworded, with_columns
from pipewhy_arrow.bundles.tables import hex_words
from pipewhy_arrow.kernels.ids import Ids, Mask
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.metadata import read_metadata

_ONE_WAY_IDS: Final = "one_way_ids"
"""The key, in the context of ``fingerprints``, of the datasets that have digests in place of sums."""

_SUMS: Final = ("fingerprint", "ordered_fingerprint", "keyed_fingerprint")


def one_way(row_count: int, total: int) -> int:
    """A dataset's digest: the first 64 bits of the SHA-256 of its row count and its sum, all big-endian."""
    return int.from_bytes(hashlib.sha256((row_count << 64 | total).to_bytes(16)).digest()[:8])


def with_digests(tables: Tables, no_values: Mask, listed: Mask, key: bytes) -> Tables:
    """With digests for every artifact in ``no_values``. The context names the ``listed`` datasets."""
    prints, seen = tables["fingerprints"], tables["observations"]
    gone = no_values.take(column(prints, "artifact_id"))
    is_part = column(prints, "parent_id") != NULL_ID
    digests = {}
    for name in _SUMS:
        sums, absent = prints[name].fill_null(0).to_numpy().copy(), np.asarray(prints[name].is_null())
        at = gone & ~absent
        sums[at] = _digests(column(prints, "row_count")[at], sums[at], is_part[at], key)
        digests[name] = pa.array(sums, mask=absent)
    ids = list(map(str, np.flatnonzero(listed).tolist()))
    prints = reworded(with_columns(prints, **digests), lambda context: context | {_ONE_WAY_IDS: ids})
    gone = no_values.take(column(seen, "artifact_id"))
    return tables | {"fingerprints": prints, "observations": digested_observations(seen, gone, key)}


def digested_observations(seen: pa.RecordBatch, rows: Mask, key: bytes = b"") -> pa.RecordBatch:
    """With a digest in the ``fingerprint`` of these rows of ``observations``."""
    texts = seen["fingerprint"]
    rows = rows & np.asarray(pc.match_substring_regex(texts, r"\A[0-9a-f]{32}\z").fill_null(False))
    words = np.zeros((len(seen), 2), np.uint64)
    digits = pc.binary_join(pa.ListArray.from_arrays([0, rows.sum()], texts.filter(rows)), "")[0].as_py()
    words[rows] = np.frombuffer(bytes.fromhex(digits), ">u8").reshape(-1, 2)
    is_part = np.asarray(pc.not_equal(seen["level"], "dataset"))
    words[rows, 1] = _digests(words[rows, 0], words[rows, 1], is_part[rows], key)
    return with_columns(seen, fingerprint=replaced(texts, rows, hex_words(*words.T)))


def digested_datasets(tables: Mapping[str, pa.RecordBatch]) -> set[int]:
    """The datasets whose values a bundle withholds."""
    return set(map(int, read_metadata(tables["fingerprints"].schema).context.get(_ONE_WAY_IDS, ())))


def _digests(counts: Ids, sums: Ids, keyed: Mask, key: bytes) -> Ids:
    """``one_way`` in bulk, with the key put first in the rows that are ``keyed``."""
    if not len(sums):
        return sums
    import duckdb

    from pipewhy_arrow.sources.duckdb_engine import CONFIG

    with duckdb.connect(config=CONFIG) as connection:
        connection.register("sums", pa.table({"digits": hex_words(counts, sums), "keyed": keyed}))
        query = "SELECT ('0x' || sha256(unhex(if(keyed, ?, '') || digits))[:16])::UBIGINT AS digest FROM sums"
        return np.asarray(connection.sql(query, params=[key.hex()]).to_arrow_table()["digest"].to_numpy())
