import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from starlette.testclient import TestClient

from slopewise.errors import InputError
from slopewise.lab import scenes, server
from slopewise.lab.lessons import course


@pytest.fixture
def client():
    with TestClient(server.create_app(), base_url="http://127.0.0.1:8642") as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:8642"}, 200),
        ({"host": "localhost:8642", "origin": "http://localhost:8642"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "localhost.example:8642"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9999"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_our_own_pages_are_answered(client, headers, status):
    response = client.post("/call/en/mse", json={}, headers=headers)
    assert response.status_code == status
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("en/mse", b"{", 400),
        ("en/mse", b"\xff\xfe\xfd", 400),
        ("en/mse", b"[" * 100_000, 400),
        ("en/mse", b" " * (scenes.LARGEST_REQUEST + 1), 413),
        ("en/mse", b"[]", 200),
        ("en/mse", b'{"p": [NaN]}', 200),
        ("en/mse", b'{"p": "\\ud800"}', 200),
        ("en/__init__", b"{}", 200),
        ("xx/mse", b"{}", 404),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_a_message(client, path, body, status):
    response = client.post(f"/call/{path}", content=body)
    assert response.status_code == status
    assert response.json()["error"]["message"]


def test_addresses(client):
    assert client.get("/", headers={"accept-language": "de, zh-CN;q=0.9"}).url.path == "/zh/"
    assert client.get("/").url.path == "/en/"
    assert str(client.get("/ru/mse?step=1").url).endswith("/ru/mse/?step=1")
    missing = client.get("/ru/no/such/lesson")
    assert (missing.status_code, 'href="../../../ru/"' in missing.text) == (404, True)
    assert client.get("/web/%2e%2e/server.py").status_code == 404


def test_a_slow_scene_does_not_hold_up_other_requests(client, monkeypatch):
    entered, released = threading.Event(), threading.Event()
    monkeypatch.setattr(scenes, "call", lambda *_: entered.set() or released.wait(10))
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, "/call/en/mse", json={})
        assert entered.wait(10)
        assert client.get("/web/icon.svg").status_code == 200
        released.set()
        assert slow.result().json() is True


def test_a_busy_port_is_replaced_unless_it_was_asked_for(monkeypatch):
    with socket.create_server((server.HOST, 0)) as other:
        busy = other.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", busy)
        with server.listen() as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert listener.getsockname()[1] != busy
        with pytest.raises(InputError, match=f"Port {busy} is busy"):
            server.listen(busy)


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_stops_the_lab_and_its_page_recovers_when_it_is_back(start_lab, visit):
    process, url = start_lab()
    tab = visit("en/gradient-descent/", root=url)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0
    assert process.stdout.read() == "Press Ctrl-C to stop it.\n"
    tab.button("lab.figure.step").click()
    tab.expect(tab.page.locator("#status")).to_contain_text("not answering")
    start_lab(urlsplit(url).port)
    assert tab.value("loss") == pytest.approx(2.825)
    tab.expect(tab.page.locator("#status")).to_be_empty()
    tab.complaints[:] = [line for line in tab.complaints if "ERR_CONNECTION" not in line]


@pytest.mark.parametrize("slug", course("en"))
def test_a_page_transfers_at_most_150_kb(visit, slug):
    sizes = visit(f"ru/{slug}/").page.evaluate(
        "performance.getEntries().map(e => e.transferSize ?? 0)"
    )
    assert 10_000 < sum(sizes) <= 150_000
