"""``pipewhy lineage dispose``: tombstone or redact lineage, and list who may hold copies."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.ledger import OpenLedger, edit_ledger, read_ledger
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.ledger.governance.disposition import Disposal, Order, dispose
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_id, as_tuple, named_code, require_text
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, RuleError
from pipewhy_arrow.schema.ledger_codes import DispositionMode, DispositionTrigger
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, TEXTS
from pipewhy_arrow.schema.tables.lineage_commands import DISPOSAL
from pipewhy_arrow.schema.tables.records import DOCUMENTS

_HOLDERS: Final = Limitation(
    LimitationCode.HOLDERS_KNOWN, "Only holders that the lineage names are listed. None was told."
)
_ERASED: Final = Limitation(
    LimitationCode.BYTES_REMAIN,
    "Run `pipewhy gc` to remove the erased bytes. Your own files and retained values stay as they are.",
)
_DRY_RUN: Final = Limitation(LimitationCode.DRY_RUN, "Nothing was changed. These rows say what would be.")
_NAME_SHARED: Final = Limitation(
    LimitationCode.NAME_SHARED,
    "The KEPT nodes have the same name, so the word stays in SQL, events, notes and the store's files. "
    "To erase it there too, name them as well.",
)
_NOTHING: Final = Limitation(
    LimitationCode.NOTHING_ERASED,
    "No text was erased: it is gone already, or other records share it. Redact their nodes.",
)
_OVERRIDDEN: Final = Limitation(
    LimitationCode.RETENTION_OVERRIDDEN, "The erasure overrode a retention obligation."
)
_AROUND: Final = 24


def lineage_dispose(
    root: Path,
    names: Sequence[str],
    assertions: Sequence[int],
    mode: str,
    trigger: str,
    reason: str,
    role: str,
    dry_run: bool = False,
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

    with nullcontext(read_ledger(root)) if dry_run else edit_ledger(root) as opened:
        before = opened.ledger.as_of(opened.ledger.position)
        draft = opened.ledger if isinstance(opened.ledger, Draft) else Draft(opened.ledger)
        if assertion_ids and assertion_ids[-1] >= draft.table(ASSERTIONS).num_rows:
            hint = 'List them with: pipewhy sql "FROM assertions"'
            raise NotFoundError(f"There is no assertion {assertion_ids[-1]}.", hint)
        artifact_ids = sorted(set(map(opened.directory().one, names)))
        order = Order(artifact_ids, assertion_ids, *codes, reason, role)
        prefixes = [source.prefix for source in opened.config.sources if source.prefix]
        done = dispose(draft, order, opened.namespace, prefixes, _nested_types(opened.scanned), opened.now_ns)
        altered = (
            _altered(opened, before, draft, order, Eraser(done.erasures), dry_run) if done.erasures else []
        )
    return _answer(before if dry_run else draft, order, done, altered, dry_run)


def _nested_types(snapshot: Snapshot) -> dict[int, str]:
    seen = snapshot.observations.batch
    nested = seen.filter(pc.match_substring(seen["data_type"], "<"))
    return dict(zip(nested["artifact_id"].to_pylist(), nested["data_type"].to_pylist(), strict=True))


def _altered(
    opened: OpenLedger[Any], before: Ledger, after: Ledger, order: Order, erase: Eraser, dry_run: bool
) -> list[pa.RecordBatch]:
    """All that a redaction changes besides the nodes that it names: nodes, texts, labels and notes."""
    old, new = Nodes(before), Nodes(after)
    every = np.arange(len(old.kinds), dtype=np.uint64)
    renamed = every[np.asarray(pc.not_equal(old.names(every), new.names(every)).fill_null(False))]
    ids, shown = np.setdiff1d(renamed, np.array(order.artifact_ids, np.uint64)), old if dry_run else new
    parts = [_rows("ALTERED", shown.kind_names(ids), ids, shown.full_names(ids))]

    texts = dict(enumerate(before.table(TEXTS)["text"].to_pylist()))
    for name_id in old.name_ids.take(renamed).tolist():
        texts.pop(name_id, None)
    with opened.store.read() as reader:
        events = reader.incident_log().events
    for kind, found in (
        ("TEXT", list(texts.items())),
        ("LABEL", [(entry.number, entry.label) for entry in opened.history.entries]),
        ("NOTE", list(zip(events["incident_id"].to_pylist(), events["note"].to_pylist(), strict=True))),
    ):
        changed = [(id_, text) for id_, text in found if text and erase(text) != text]
        excerpts = pa.array([_excerpt(text, erase(text), dry_run) for _, text in changed], TEXT)
        parts.append(_rows("ALTERED", kind, np.array([id_ for id_, _ in changed]), excerpts))
    return parts


def _excerpt(old: str, new: str, dry_run: bool) -> str:
    """One line around the first change, as the text is after this command."""
    first = next((at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), 0)
    start = max(first - _AROUND, 0)
    return " ".join((old if dry_run else new)[start : start + 3 * _AROUND].split())


def _answer(
    ledger: Ledger, order: Order, done: Disposal, altered: Sequence[pa.RecordBatch], dry_run: bool
) -> Answer:
    nodes = Nodes(ledger)

    def node_rows(part: str, artifact_ids: Sequence[int] | Positions) -> pa.RecordBatch:
        ids = np.array(artifact_ids, np.uint64)
        return _rows(part, nodes.kind_names(ids), ids, nodes.full_names(ids))

    ends = (ledger.column(ASSERTIONS, end).take(done.assertion_ids) for end in ("source_id", "target_id"))
    edges = pc.binary_join_element_wise(*map(nodes.full_names, ends), " -> ")
    payloads = done.payload_document_ids
    parts = [
        node_rows("DISPOSED", order.artifact_ids),
        _rows("DISPOSED", "ASSERTION", done.assertion_ids, edges),
        *altered,
        node_rows("KEPT", done.namesake_ids),
        node_rows("HOLDER", done.holder_ids),
        _rows("HOLDER", "PAYLOAD", payloads, ledger.read(DOCUMENTS, payloads)["name"]),
    ]
    context = {} if dry_run else {"document": done.document.name, "digest": done.document.digest}
    applies = {
        _DRY_RUN: dry_run,
        _ERASED: bool(Eraser(done.erasures)) and not dry_run,
        _NAME_SHARED: len(done.namesake_ids) > 0,
        _NOTHING: order.mode is DispositionMode.REDACT and not done.erasures,
        _HOLDERS: True,
        _OVERRIDDEN: done.overrode_retention,
    }
    limitations = [limitation for limitation, holds in applies.items() if holds]
    whole = pa.concat_batches(parts)
    columns = {name: whole[name] for name in whole.schema.names}
    return Answer(
        DISPOSAL.batch(columns, context | {"mode": order.mode, "trigger": order.trigger}, limitations)
    )


def _rows(part: str, kinds: str | pa.Array, ids: Any, names: pa.Array) -> pa.RecordBatch:
    count = len(ids)
    kinds = pa.repeat(pa.scalar(kinds, TEXT), count) if isinstance(kinds, str) else kinds
    return DISPOSAL.batch({"part": [part] * count, "kind": kinds, "id": ids.astype(np.uint64), "name": names})
