"""``pipewhy export``: write the latest ``why`` and its evidence to a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from pipewhy_arrow.bundles.disclosure import record_disclosure
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.bundles.manifests import files_answer
from pipewhy_arrow.config.outputs import check_output
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.write import replaceable, table_parts, write_package
from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.store import Store, writable_copy

_FORMATS: Final = ("arrow", "parquet", "duckdb")
_NOT_NOTED: Final = Limitation(
    LimitationCode.EXPORT_NOT_NOTED,
    "The store cannot be written, so `pipewhy lineage dispose` will not list this export among the holders.",
)


def export(root: Path, folder: Path, format: str, request: Request, why: Callable[[], Answer]) -> Answer:
    """Write a bundle or, in another ``format`` than "arrow", its views. The ledger notes the export."""
    if format not in _FORMATS:
        raise InvalidInputError(f"format cannot be {format!r}.", f"It can be {', '.join(_FORMATS)}.")
    kind = PackageKind.BUNDLE if format == "arrow" else PackageKind.VIEWS
    check_output(folder, root)
    replaceable(folder, kind)
    with writable_copy(root):
        package = gather(root, request, why)
        if kind is PackageKind.BUNDLE:
            parts = list(table_parts(package.tables, format))
        else:
            from pipewhy_arrow.bundles.views import view_parts

            parts = view_parts(package, format)
        # The note is committed only if the files are written.
        with edit_ledger(root) as opened:
            record_disclosure(opened.ledger, package, opened.now_ns)
            manifest = write_package(folder, replace(package.manifest, kind=kind), parts)
        notes = [_NOT_NOTED] * Store(root).is_copy
    what = "a bundle" if kind is PackageKind.BUNDLE else "the views"
    shown = str(folder).encode(errors="backslashreplace").decode()
    return files_answer(
        folder, manifest, f"Wrote {what} of scan {manifest.context['after_snapshot']} to {shown}.", *notes
    )
