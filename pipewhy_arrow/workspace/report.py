"""``pipewhy report``: the latest ``why`` as one HTML file."""

import os
import shutil
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Final
from uuid import uuid4

import pyarrow as pa

from pipewhy_arrow.bundles.digests import digested_datasets
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.config.outputs import check_output
from pipewhy_arrow.history.diff.compare import diff_datasets
from pipewhy_arrow.report.findings_entry import Row, other_scan
from pipewhy_arrow.report.html.charts import MOST_SCANS, Chart, charts
from pipewhy_arrow.report.html.page import page
from pipewhy_arrow.report.html.rows import ChangedRows, changed_rows
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import Outcome, Role, Status
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError, PipeWhyError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.times import EPOCH
from pipewhy_arrow.store.statistics import nominal_times, statistics_files
from pipewhy_arrow.store.store import Store, writable_copy

# Each is a diff of two whole tables, so these bound the time as well as the file.
_MOST_DIFFS: Final = (((Role.ENTRY_POINT, Role.POSSIBLE_ENTRY_POINT), 10), ((Role.DOWNSTREAM,), 3))
# A bundle's own wording speaks of its other tables, and of exporting.
_ONE_NODE: Final = Limitation(
    LimitationCode.ONE_NODE,
    "The latest `why` was about one node, so other changes may be missing. For the whole answer, run "
    "`pipewhy why` with no node, and then `pipewhy report`.",
)


def report(root: Path, output: Path, values: bool, redaction: str, why: Callable[[], Answer]) -> Answer:
    """Write the file whole or not at all, and return the findings that it shows."""
    require_type("values", values, bool)
    target = _writable(output)
    check_output(output, root)
    with writable_copy(root):
        bundle = gather(root, Request(redaction=redaction, values=values), why)
    findings, manifest = bundle.tables["findings"], bundle.manifest
    withheld = digested_datasets(bundle.tables)
    text = page(
        bundle.tables,
        _changes(root, findings, withheld) if values else {},
        charts=_charts(root, bundle.tables, withheld) if values else {},
        nominal=_nominal(root),
        title=manifest.team,
        written_at=manifest.created_at,
        values=values,
        limitations=[
            _ONE_NODE if each.code == _ONE_NODE.code else each
            for each in manifest.limitations
            # The report shows no digest.
            if each.code != LimitationCode.FINGERPRINTS_GUESSABLE
        ],
    )
    try:
        _replace(target, text.encode())
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write {output}: {error.strerror}.", "Choose another file."
        ) from error
    return Answer(findings, Outcome[read_metadata(findings.schema).context["outcome"]])


def _writable(output: Path) -> Path:
    """The file itself, so that a link to it stays a link."""
    try:
        target = output.resolve()
        if output == Path("-") or (target.exists() and not target.is_file()):
            raise InvalidInputError(f"{output} is not a file.", "Name one, such as why.html.")
        needed = [target.parent, target] if target.exists() else [target.parent]
        if target.parent.is_dir() and all(os.access(path, os.W_OK) for path in needed):
            return target
    except InvalidInputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInputError(f"Cannot write {output}: {error}.", "Choose another file.") from error
    raise InvalidInputError(f"Cannot write {output}.", "Check that its folder exists and is writable.")


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".pipewhy-{uuid4().hex}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _nominal(root: Path) -> dict[int, datetime]:
    with Store(root).read() as reader:
        return {scan: EPOCH + timedelta(microseconds=at) for scan, at in nominal_times(reader).items()}


def _changes(root: Path, findings: pa.RecordBatch, withheld: Container[int]) -> dict[int, ChangedRows]:
    context = read_metadata(findings.schema).context
    present = [
        (place, row)
        for place, row in enumerate(findings.to_pylist())
        if row["status"] != Status.REMOVED.name and row["artifact_id"] not in withheld
    ]
    return {
        place: _changed_rows(root, row, other_scan(row, context) or context)
        for roles, most in _MOST_DIFFS
        for place, row in [each for each in present if each[1]["role"] in roles][:most]
    }


def _charts(
    root: Path, tables: Mapping[str, pa.RecordBatch], withheld: Container[int]
) -> dict[int, list[Chart]]:
    """Statistics are values, so they are withheld wherever rows are."""
    context, (roles, most) = read_metadata(tables["findings"].schema).context, _MOST_DIFFS[0]
    entries = [
        (place, row)
        for place, row in enumerate(tables["findings"].to_pylist())
        if row["role"] in roles and row["artifact_id"] not in withheld
    ]
    found = {}
    with Store(root).read() as reader:
        digests = statistics_files(reader)
        for place, row in entries[:most]:
            scan, recent = (other_scan(row, context) or context)["after_snapshot"], {}
            for number in digests.keys() & range(scan - MOST_SCANS + 1, scan + 1):
                with suppress(DamageError):
                    recent[number] = reader.files.read_batch(digests[number])
            if scan in recent:
                found[place] = charts(recent, row["artifact_id"], tables["nodes"])
    return found


def _changed_rows(root: Path, row: Row, context: Mapping[str, Any]) -> ChangedRows:
    # With no earlier scan named, a dataset is compared with its own last read, as `why` does.
    before = None if context.get("consecutive", True) else context["before_snapshot"]
    try:
        diff = diff_datasets(root, row["short_name"], before=before, after=context["after_snapshot"])
        return changed_rows(diff.batch, row["columns"])
    except PipeWhyError as error:
        return ChangedRows([f"The rows cannot be shown. {error.message}"])
