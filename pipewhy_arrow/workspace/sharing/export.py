"""``pipewhy export``: write the latest ``why`` and its evidence to a folder."""

from pathlib import Path
from typing import Final

from msgspec.structs import replace

from pipewhy_arrow.formats.parcel.manifest import ParcelKind
from pipewhy_arrow.formats.parcel.write import replaceable, table_parts, write_parcel
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.lineage.ledger_access import edit_ledger
from pipewhy_arrow.workspace.sharing.disclosure import record_disclosure
from pipewhy_arrow.workspace.sharing.gather import gather
from pipewhy_arrow.workspace.sharing.heading import files_answer
from pipewhy_arrow.workspace.sharing.request import Request

_FORMATS: Final = ("arrow", "parquet", "duckdb")


def export(root: Path, folder: Path, format: str, request: Request) -> Answer:
    """Write a bundle or, in another ``format`` than "arrow", its views. The ledger notes the export."""
    if format not in _FORMATS:
        raise InvalidInputError(f"format cannot be {format!r}.", f"It can be {', '.join(_FORMATS)}.")
    kind = ParcelKind.BUNDLE if format == "arrow" else ParcelKind.VIEWS
    Store(root).refuse_inside(folder)
    replaceable(folder, kind)
    parcel = gather(root, request)
    if kind is ParcelKind.BUNDLE:
        parts = list(table_parts(parcel.tables, format))
    else:
        from pipewhy_arrow.workspace.sharing.view_files import view_parts

        parts = view_parts(parcel, format)
    # The note is committed only if the files are written.
    with edit_ledger(root) as opened:
        record_disclosure(opened.ledger, parcel, opened.now_ns)
        manifest = write_parcel(folder, replace(parcel.manifest, kind=kind), parts)
    what = "a bundle" if kind is ParcelKind.BUNDLE else "the views"
    shown = str(folder).encode(errors="backslashreplace").decode()
    return files_answer(
        folder, manifest, f"Wrote {what} of scan {manifest.context['after_snapshot']} to {shown}."
    )
