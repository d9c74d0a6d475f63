"""The server holds the ledger between events, and must give what a fresh reading would."""

import json

from pipewhy_arrow import Workspace
from pipewhy_arrow.server.inbox import Inbox
from tests.bench.events import event

EDGES = "SELECT source_name, target_name, state, count(*) FROM assertions GROUP BY ALL ORDER BY ALL"


def test_events_one_by_one_between_other_writers_give_the_ledger_of_one_import(tmp_path):
    events = [json.dumps(event(run, 3)).encode() for run in range(8)]
    served, imported = (tmp_path / "served", tmp_path / "imported")
    for root in (served, imported):
        root.mkdir()
        (root / "pipewhy.toml").touch()
    with Inbox(served) as first, Inbox(served) as second:
        for inbox, one in zip([first, first, second] * 4, events + events[:4], strict=True):
            assert inbox.submit([one]).result() == {}
    with Inbox(imported) as inbox:
        inbox.submit(events).result()
    found, expected = (Workspace(root).sql(EDGES).batch.to_pylist() for root in (served, imported))
    assert found == expected and sum(row["count_star()"] for row in found) == 8 + 2 * 3
    assert Workspace(served).verify().exit_code == 0
