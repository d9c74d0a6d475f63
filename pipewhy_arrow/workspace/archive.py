"""``pipewhy incidents archive``: write the registries and the incidents as Parquet."""

from pathlib import Path
from typing import Final

import pyarrow.compute as pc

from pipewhy_arrow.bundles.archived import Tables
from pipewhy_arrow.bundles.consistency import check_package
from pipewhy_arrow.bundles.manifests import described, files_answer, new_manifest, team_name
from pipewhy_arrow.bundles.precedence import archived_history, compare_histories, has_history
from pipewhy_arrow.config.outputs import check_output
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.formats.package.write import replaceable, table_parts, write_package
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.text import counted, listing
from pipewhy_arrow.store.store import Store

_ELSEWHERE: Final = "Name a new or empty folder."
_INCIDENTS_ONLY: Final = Limitation(
    LimitationCode.INCIDENTS_ONLY,
    "An archive holds names, notes and incidents, and no fingerprints, rows, partition values or lineage.",
)


def archive(root: Path, folder: Path, team: str | None = None) -> Answer:
    """Raises ``InvalidInputError`` rather than replace an archive that knows more than this workspace."""
    store = Store(root)
    check_output(folder, root)
    team, old = team_name(root, team), replaceable(folder, PackageKind.ARCHIVE)
    with store.read_at_length() as reader:
        if not has_history(reader):
            raise NotFoundError(
                "This workspace has nothing to archive yet.", "Run `pipewhy scan`, and then `pipewhy why`."
            )
        namespace, tables = reader.namespace, archived_history(reader)
    if old and old.namespace != namespace:
        raise InvalidInputError(
            f"{folder} is the archive of another workspace ({old.team}), so it is left as it is.", _ELSEWHERE
        )
    if old:
        _require_all_of(folder, tables)
    count = tables["incidents"].num_rows
    context = {"incidents": count, "last_snapshot": pc.max(tables["snapshots"]["snapshot"]).as_py()}
    manifest = new_manifest(PackageKind.ARCHIVE, namespace, team, context, [_INCIDENTS_ONLY])
    parts = table_parts(described(manifest, tables), "parquet")
    return files_answer(
        folder, write_package(folder, manifest, parts), f"Archived {counted(count, 'incident')}."
    )


def _require_all_of(folder: Path, ours: Tables) -> None:
    try:
        old = read_package(folder)
        check_package(folder, old)
    except FormatError as error:
        raise InvalidInputError(
            f"{error.message} What it held cannot be told, so the archive is left as it is.", _ELSEWHERE
        ) from error
    standing = compare_histories(ours, old.tables)
    if lacking := standing.diverged or standing.behind:
        raise InvalidInputError(
            f"{folder} holds history that this workspace lacks ({listing(lacking)}), so it is left as it is.",
            _ELSEWHERE
            if standing.diverged
            else "Restore it first with `pipewhy import`, or name another folder.",
        )
