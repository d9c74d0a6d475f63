"""Post new incidents to a webhook. A post shows no more than a bundle for the public would."""

import json
import urllib.request
from collections.abc import Mapping
from html import escape
from http.client import HTTPException
from pathlib import Path
from typing import Any, Final
from urllib.error import HTTPError, URLError

from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.config.sections import NotifySection
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.findings.wording import detail_from_codes
from pipewhy_arrow.history.outbox import change_outbox
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import counted, listing
from pipewhy_arrow.store.store import Store

_TIMEOUT_SECONDS: Final = 10
_LONGEST_LINE: Final = 500

_Row = Mapping[str, Any]


def notify(root: Path, section: NotifySection, incident_ids: list[int]) -> Limitation | None:
    """Post each in turn, and stop at the first that fails. Returns why it failed, and does not raise."""
    assert section.webhook is not None
    waiting, store = list(incident_ids), Store(root)
    try:
        url = expand(section.webhook).strip()
        bundle = gather(root, Request(values=section.values), lambda: None)
        incidents, findings = (bundle.tables[name].to_pylist() for name in ("incidents", "findings"))
        for id_ in incident_ids:
            incident = next((row for row in incidents if row["incident_id"] == id_), None)
            finding = next((row for row in findings if row["incident_id"] == id_), None)
            if incident:
                _post(url, _text(bundle.manifest.team, incident, finding))
            with store.edit() as writer:
                change_outbox(writer, remove=[id_])
            waiting.remove(id_)
    except (PipeWhyError, OSError, HTTPException, ValueError) as error:
        message = f"{counted(len(waiting), 'incident')} could not be posted to the webhook: {_cause(error)}."
        return Limitation(LimitationCode.NOT_NOTIFIED, f"{message} The next `why` tries again.")
    return None


def _text(team: str, incident: _Row, finding: _Row | None) -> str:
    kind = "entry point" if incident["role"] == Role.ENTRY_POINT else "possible entry point"
    reason = detail_from_codes(list(map(Explanation, incident["explanations"])), [], removed=False)
    first, last = incident["first_snapshot"], incident["last_snapshot"]
    again = f", and again in scan {last}" if last > first else ""
    lines = [
        f"PipeWhy incident {incident['incident_id']} in {team}, scan {first}{again}",
        f"{incident['dataset']} ({kind}): {reason}",
    ]
    if finding and finding["artifact_id"] == incident["artifact_id"]:
        counts = [f"{n:,} {how}" for how in ("added", "removed", "modified") if (n := finding[f"rows_{how}"])]
        lines[1] = f"{incident['dataset']} ({kind}): {finding['detail'] or reason}"
        lines += [f"columns: {listing(finding['columns'])}"] * bool(finding["columns"])
        lines += [f"rows: {', '.join(counts)}"] * bool(counts)
        lines += filter(None, [finding["pattern"], *finding["samples"]])
    lines.append(f"Next: pipewhy incidents show {incident['incident_id']}")
    return "\n".join(" ".join(line.split())[:_LONGEST_LINE] for line in lines)


def _post(url: str, text: str) -> None:
    """Slack reads ``<...>`` as a link or a mention even with its markup off, unless it is escaped."""
    body = {"text": escape(text, quote=False), "mrkdwn": False, "unfurl_links": False}
    if not url.startswith(("https://", "http://")):
        raise ValueError
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    urllib.request.build_opener(_NoRedirect).open(request, timeout=_TIMEOUT_SECONDS).close()


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """A redirected POST would arrive as an empty GET, and pass for delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _cause(error: Exception) -> str:
    """In words that cannot hold the URL."""
    if isinstance(error, PipeWhyError):
        return error.message.rstrip(".")
    if isinstance(error, HTTPError):
        error.close()
        return f"it answered {error.code}"
    if isinstance(error, ValueError | HTTPException) and not isinstance(error, OSError):
        return "it is not the URL of a web server"
    reason = error.reason if isinstance(error, URLError) else error
    return "it did not answer in time" if isinstance(reason, TimeoutError) else "it could not be reached"
