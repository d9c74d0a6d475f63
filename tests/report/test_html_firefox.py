"""The demo's reports in Firefox. Playwright cannot drive Debian's build, so this speaks WebDriver BiDi."""

import json
import os
import re
import shutil
import subprocess
from itertools import count

import pytest

from pipewhy_arrow.workspace.demo import NUMBER
from tests.pipelines import demo_copy, pipewhy
from tests.services import missing, need

QUIET = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}
ENTER = "\ue007"


class Tab:
    """``log`` has whatever the pages wrote to the console, or threw."""

    def __init__(self, socket):
        self._socket, self._ids, self.log = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(timeout=60)))["type"] == "event":
            self.log.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path):
        self._send("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")

    def value(self, expression):
        expression, target = f"JSON.stringify(({expression}) ?? null)", {"context": self._context}
        found = self._send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def of_all(self, selector, expression):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self._send("input.performActions", context=self._context, actions=[keyboard])


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    need("websockets")
    from websockets.sync.client import connect

    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        missing("Firefox")
    home = tmp_path_factory.mktemp("firefox")
    (home / "user.js").write_text(
        "".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in QUIET.items())
    )
    command = [program, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0"]
    environment = os.environ | {"HOME": str(home), "MOZ_CRASHREPORTER_DISABLE": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in firefox.stderr)))[0]
            with connect(f"{address}/session", proxy=None, open_timeout=60) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return demo_copy(tmp_path_factory.mktemp("shop")).root


def test_the_report_is_drawn_in_colour_and_can_be_searched(tab, folder):
    pipewhy(folder, "report", "-o", folder / "why.html")
    tab.open(folder / "why.html")
    assert len(widths := tab.of_all(".node .box", "e.getBoundingClientRect().width")) == 9
    assert min(widths) > 100
    assert len(lengths := tab.of_all(".edge", "e.getTotalLength()")) == 8
    assert min(lengths) > 20
    assert tab.of_all(".node.entry .box", "getComputedStyle(e).stroke") == ["rgb(185, 28, 50)"]
    # One for each of the four roles. A colour that Firefox did not understand would be black.
    assert len(set(tab.of_all(".node .box", "getComputedStyle(e).fill")) - {"rgb(0, 0, 0)"}) == 4
    tab.of_all("#search", "e.focus()")
    tab.type(NUMBER + ENTER)
    assert tab.of_all("#panel h3", "e.innerText") == ["daily_revenue"]
    tab.of_all("#theme", "e.click()")
    assert tab.of_all("body", "getComputedStyle(e).backgroundColor") == ["rgb(15, 19, 25)"]
    assert tab.log == []


def test_an_explanation_has_its_charts(tab, folder):
    pipewhy(folder, "explain", NUMBER, "-o", folder / "explain.html")
    tab.open(folder / "explain.html")
    assert len(set(tab.of_all("#over-time circle", "e.getBoundingClientRect().x"))) == 15
    before, cause, after = tab.of_all("#waterfall rect", "e.getBoundingClientRect().width")
    assert 0 < before == pytest.approx(after, abs=1) and cause > 20 * before
    assert tab.of_all("#waterfall .exposed", "getComputedStyle(e).fill") == ["rgb(22, 86, 196)"]
    assert tab.log == []


def test_a_script_error_would_be_seen(tab, tmp_path):
    (tmp_path / "broken.html").write_text('<!doctype html><script type="module">nothing()</script>')
    tab.open(tmp_path / "broken.html")
    for _ in range(500):
        if tab.value("1") and tab.log:
            break
    assert tab.log.pop() == "ReferenceError: nothing is not defined"
