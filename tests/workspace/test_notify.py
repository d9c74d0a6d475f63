"""Incidents are posted to a server of our own, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.pipelines import RECORDING, scanned_shop

SECRET = "T0000-B0000-hush"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts += [body["text"]] * (self.server.status == 200)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/{SECRET}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def faulty(root, more=""):
    shop = scanned_shop(root, f'{RECORDING}[notify]\nwebhook = "${{HOOK}}"\n{more}')
    shop.execute("UPDATE raw SET amount = 31337 WHERE id = 4")
    shop.build()
    shop.scan()
    return shop


@pytest.mark.parametrize("values", [False, True])
def test_a_new_incident_is_posted_once_and_with_values_only_if_asked(tmp_path, hook, values):
    shop = faulty(tmp_path, f"values = {str(values).lower()}")
    assert shop.run("why", "--no-record").exit_code == 1 and not hook.posts
    assert [shop.run("why").exit_code for _ in range(2)] == [1, 1]
    (text,) = hook.posts
    assert "incident 1" in text and "shop.main.raw (entry point)" in text and "1 modified" in text
    assert ("31337" in text) is values
    assert shop.run("verify").exit_code == 0


def test_an_open_incident_is_posted_again_only_after_a_repair(tmp_path, hook):
    shop = scanned_shop(tmp_path, f'{RECORDING}[notify]\nwebhook = "${{HOOK}}"')
    counts = []
    for step in (1, 0, 1, -2, 5):
        shop.execute(f"UPDATE raw SET amount = amount + {step} WHERE id = 4")
        shop.build()
        shop.scan()
        shop.run("why")
        counts.append(len(hook.posts))
    assert counts == [1, 1, 1, 1, 2]
    assert "incident 1 " in hook.posts[1] and "again in scan 6" in hook.posts[1]


@pytest.mark.parametrize("failure", [500, 302, "not a url", None])
def test_a_failed_post_is_reported_without_the_url_and_tried_again(tmp_path, hook, monkeypatch, failure):
    shop = faulty(tmp_path)
    with monkeypatch.context() as patch:
        if failure is None:
            patch.delenv("HOOK")
        elif isinstance(failure, str):
            patch.setenv("HOOK", f"{failure} {SECRET}")
        else:
            patch.setattr(hook, "status", failure)
        result = shop.run("why")
    assert result.exit_code == 1 and "could not be posted" in " ".join(result.output.split())
    assert SECRET not in result.output and not hook.posts
    shop.scan()
    shop.run("gc")
    assert "posted" not in shop.run("why").output and len(hook.posts) == 1
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()
    ]


def test_a_name_cannot_mention_or_link(tmp_path, hook):
    shop = scanned_shop(tmp_path, f'{RECORDING}[notify]\nwebhook = "${{HOOK}}"')
    for sql in ('CREATE TABLE "<!channel>" AS SELECT 1 AS n', 'UPDATE "<!channel>" SET n = 2'):
        shop.execute(sql)
        shop.scan()
    shop.run("why")
    assert "&lt;!channel&gt;" in hook.posts[0] and "<" not in hook.posts[0]
