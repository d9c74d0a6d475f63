"""``pipewhy lineage dispose``: tombstone or redact lineage, and list who may hold copies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.ledger.governance.disposition import Disposal, Order, dispose
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_id, as_tuple, named_code, require_text
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import DispositionMode, DispositionTrigger
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.lineage_commands import DISPOSAL
from pipewhy_arrow.schema.tables.records import DOCUMENTS

_HOLDERS: Final = Limitation(
    LimitationCode.HOLDERS_KNOWN, "Only holders that the lineage names are listed. None was told."
)
_ERASED: Final = Limitation(
    LimitationCode.BYTES_REMAIN,
    "Run `pipewhy gc` to remove the erased bytes. Your own files and retained values stay as they are.",
)
_SHARED: Final = Limitation(
    LimitationCode.NOTHING_ERASED,
    "No text was erased: it is gone already, or other records share it. Redact their nodes.",
)
_OVERRIDDEN: Final = Limitation(
    LimitationCode.RETENTION_OVERRIDDEN, "The erasure overrode a retention obligation."
)


def lineage_dispose(
    root: Path,
    names: Sequence[str],
    assertions: Sequence[int],
    mode: str,
    trigger: str,
    reason: str,
    role: str,
) -> Answer:
    """One transaction. The answer is built after it, so that it cannot repeat what was erased."""
    codes = named_code("mode", mode, DispositionMode), named_code("trigger", trigger, DispositionTrigger)
    assertion_ids = sorted({as_id("An assertion", id_) for id_ in as_tuple("assertions", assertions)})
    for name, text in (("reason", reason), ("role", role)):
        if isinstance(text, str) and not text.strip():
            raise RuleError("cardinality", f"The {name} is empty.", f"Give it with --{name}.")
        require_text(name, text)
    if not names and not assertion_ids:
        raise InvalidInputError("There is nothing to dispose of.", "Name a node, or give --assertion ID.")

    with edit_ledger(root) as opened:
        ledger = opened.ledger
        if assertion_ids and assertion_ids[-1] >= ledger.table(ASSERTIONS).num_rows:
            hint = 'List them with: pipewhy sql "FROM assertions"'
            raise NotFoundError(f"There is no assertion {assertion_ids[-1]}.", hint)
        artifact_ids = sorted(set(map(opened.directory().one, names)))
        order = Order(artifact_ids, assertion_ids, *codes, reason, role)
        prefixes = [source.prefix for source in opened.config.sources if source.prefix]
        done = dispose(ledger, order, opened.namespace, prefixes, opened.now_ns)
    return _answer(ledger, order, done)


def _answer(ledger: Ledger, order: Order, done: Disposal) -> Answer:
    nodes, named = Nodes(ledger), np.array(order.artifact_ids, np.uint64)
    ends = (ledger.column(ASSERTIONS, end).take(done.assertion_ids) for end in ("source_id", "target_id"))
    edges = pc.binary_join_element_wise(*map(nodes.full_names, ends), " -> ")
    holders, payloads = done.holder_ids.astype(np.uint64), done.payload_document_ids
    parts = [
        _rows("DISPOSED", nodes.kind_names(named), named, nodes.full_names(named)),
        _rows("DISPOSED", "ASSERTION", done.assertion_ids, edges),
        _rows("HOLDER", nodes.kind_names(holders), holders, nodes.full_names(holders)),
        _rows("HOLDER", "PAYLOAD", payloads, ledger.read(DOCUMENTS, payloads)["name"]),
    ]
    context = {"document": done.document.name, "digest": done.document.digest}
    limitations = [_HOLDERS, *[_OVERRIDDEN] * done.overrode_retention]
    if order.mode is DispositionMode.REDACT:
        limitations.insert(0, _ERASED if done.erased else _SHARED)
    whole = pa.concat_batches(parts)
    columns = {name: whole[name] for name in whole.schema.names}
    return Answer(
        DISPOSAL.batch(columns, context | {"mode": order.mode, "trigger": order.trigger}, limitations)
    )


def _rows(part: str, kinds: str | pa.Array, ids: Any, names: pa.Array) -> pa.RecordBatch:
    count = len(ids)
    kinds = pa.repeat(pa.scalar(kinds, TEXT), count) if isinstance(kinds, str) else kinds
    return DISPOSAL.batch({"part": [part] * count, "kind": kinds, "id": ids.astype(np.uint64), "name": names})
