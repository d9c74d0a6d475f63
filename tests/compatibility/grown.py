"""A pytest plugin that plays a later release: it adds columns and tables that no recorded format has."""

import shutil
import sys
import tempfile
from pathlib import Path

from pipewhy_arrow.schema import declare
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.declare import I64, IDS, TEXT, U64, Column, TableSpec

assert not [name for name in sys.modules if name.startswith("pipewhy_arrow.schema.tables.")]

GRADE = Column("grade", TEXT, "Not nullable.", default="NONE")
COUNT = Column("later_count", I64, "Nullable.", True, default=None)
IN_LEDGER = (
    GRADE,
    COUNT,
    Column("steward_id", U64, "A text.", plain_name="steward", default=NULL_ID),
    Column("badge_ids", IDS, "Texts.", plain_name="badges", default=()),
)
GROWN = (
    *("snapshot_datasets", "findings", "incidents", "incident_events", "incident_episodes", "snapshots"),
    *("ledger_logic", "ledger_nodes", "ledger_documents"),
)
declared = TableSpec.__init__


def with_more_columns(self, kind, meaning, *columns, **options):
    in_ledger = columns[-1].name == "position" and kind.startswith("ledger_")
    if in_ledger and (kind in GROWN or any(column.name == "document_id" for column in columns)):
        columns = (*columns[:-1], *IN_LEDGER, columns[-1])
    elif kind in GROWN:
        columns = (*columns, GRADE, COUNT)
    if kind == "snapshot_datasets":
        columns = (*columns, Column("later_key", TEXT, "Nullable, with no default.", True))
    declared(self, kind, meaning, *columns, **options)


declare.TableSpec.__init__ = with_more_columns

from pipewhy_arrow.schema.tables import bundles  # noqa: E402

LATER = TableSpec("later", "A table that no recorded format has.", Column("figure", I64, "A figure."))
for tables in (bundles.RESULT_VIEWS, bundles.BUNDLE_TABLES, bundles.ARCHIVE_TABLES):
    tables["later"] = LATER

from pipewhy_arrow.history import views  # noqa: E402
from pipewhy_arrow.store import layout  # noqa: E402

_FOLDER = tempfile.TemporaryDirectory()
views.SQL_FOLDER = shutil.copytree(views.SQL_FOLDER, Path(_FOLDER.name, "sql"))
(views.SQL_FOLDER / "views/later.sql").write_text("CREATE VIEW later AS FROM stored_later;")
layout.MIGRATIONS[layout.FORMAT_VERSION] += ("CREATE TABLE later (figure INTEGER)",)


def pytest_unconfigure():
    _FOLDER.cleanup()
