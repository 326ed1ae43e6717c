import base64
import gc
import json
import mimetypes
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from starlette.testclient import TestClient
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect as open_socket

from slopewise.errors import InputError
from slopewise.lab import calls, pages, scenes, server
from slopewise.lab.workbench.limits import LIMITS
from slopewise.lab.workbench.store import STORE

TABLE = b"secret_x,secret_y\n1,2\n2,5\n3,7\n"


@pytest.fixture
def client():
    with TestClient(server.create_app(), base_url="http://127.0.0.1:8642") as client:
        yield client


def upload(client, content=TABLE, **state):
    state["_upload"] = {"name": "mine.csv", "content": base64.b64encode(content).decode()}
    return client.post("/call/en/workbench", json=state).json()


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
    assert not [name for name in response.headers if name.startswith("access-control")]


@pytest.mark.parametrize(
    "path", ["/en/workbench/", "/web/figure.js", "/web/no", "/no", "/call/a/b"]
)
def test_every_answer_has_the_policy_and_none_goes_to_another_site(client, path):
    headers = client.get(path).headers
    sources = {
        word for rule in headers["content-security-policy"].split(";") for word in rule.split()[1:]
    }
    assert sources == {"'none'", "'self'"}
    assert "frame-ancestors 'self'" in headers["content-security-policy"]
    assert headers["cross-origin-resource-policy"] == "same-origin"
    assert client.get(path, headers={"host": "other.example"}).status_code == 403


def test_no_path_leads_outside_the_labs_own_files(server_url, tmp_path):
    (outside := tmp_path / "private.txt").write_text("LARGEST_REQUEST")
    climbs = ["../", "%2e%2e/", "..%2f", "%252e%252e/", "..\\", "..%5c", "views/../../", "./..//"]
    paths = [f"/{top}{climb}server.py" for top in ("web/", "en/", "") for climb in climbs]
    paths += [f"/web/{start}{outside}" for start in ("", "/", "../" * 20, "%2f")]
    paths += ["/web/%00", "/web/" + "a" * 5000, "/web/", "/web/views", "/en/%00/"]
    for path in paths:  # This client sends a path as it is, where others would tidy it.
        with closing(HTTPConnection(urlsplit(server_url).netloc, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            assert (response.status, b"LARGEST_REQUEST" in response.read()) == (404, False), path


def test_scripts_and_styles_get_their_types_whatever_the_system_calls_them(monkeypatch):
    types = {"figure.js": "text/javascript", "lesson.css": "text/css", "icon.svg": "image/svg+xml"}
    mimetypes.init()
    for name in types:  # As in the registry of some Windows machines.
        monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
    client = TestClient(server.create_app(), base_url="http://127.0.0.1")
    for name, kind in types.items():
        assert client.get(f"/web/{name}").headers["content-type"].startswith(kind)


def test_a_package_installed_as_links_serves_its_files(monkeypatch, tmp_path):
    (tmp_path / "figure.js").symlink_to(pages.WEB / "figure.js")
    monkeypatch.setattr(pages, "WEB", tmp_path)
    client = TestClient(server.create_app(), base_url="http://127.0.0.1")
    assert "class Figure" in client.get("/web/figure.js").text


def test_a_request_cannot_name_a_file(client, tmp_path):
    (table := tmp_path / "private.csv").write_bytes(TABLE)
    spec = Path(scenes.__file__).parents[2] / "t27" / "specs" / "mse.t27"
    for state in ({"table": str(table)}, {"_upload": str(table)}):
        assert "error" in client.post("/call/en/workbench", json=state).json()
    scene = client.post("/call/en/workbench", json={"loss": str(spec)}).json()["scene"]
    assert (len(scene["ignored"]), "--loss" in scene["command"]) == (1, False)
    assert "error" in upload(client, str(table).encode())


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("en/mse", b"{", 400),
        ("en/mse", b"\xff\xfe\xfd", 400),
        ("en/mse", b"[" * 100_000, 400),
        ("en/mse", b" " * (scenes.LARGEST_REQUEST + 1), 413),
        ("en/workbench", b"[" + b"[]," * 600_000 + b"[]]", 400),
        ("en/mse", b"[]", 200),
        ("en/mse", b'{"p": [NaN]}', 200),
        ("en/mse", b'{"p": "\\ud800"}', 200),
        ("en/__init__", b"{}", 200),
        ("xx/mse", b"{}", 404),
    ],
    ids=range(10),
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
    assert client.get("/workbench/", headers={"accept-language": "ru"}).url.path == "/ru/workbench/"


def test_only_the_workbench_takes_a_large_request_and_only_up_to_its_limit(client, monkeypatch):
    rows = b"x,y\n" + b"1.000000000000,2.000000000000\n2.000000000000,5.000000000000\n" * 15_000
    assert upload(client, rows)["scene"]["size"] == "30,000 rows, 2 columns"
    monkeypatch.setattr("slopewise.lab.scenes.workbench.EXTRA_BYTES", 100)
    assert "at most 1,000,100 bytes" in upload(client, rows)["error"]["message"]


def test_one_browser_cannot_see_anothers_table(client):
    key = upload(client)["state"]["_key"]
    assert len(key) >= 32
    for guess in ("", key[:-1], key.swapcase(), "0"):
        reply = client.post("/call/en/workbench", json={"table": "own", "_key": guess})
        assert (reply.json()["scene"]["isMissing"], "secret" in reply.text) == (True, False)
    assert "secret" not in client.post("/call/en/workbench", json={}).text
    assert "secret" not in client.get("/en/workbench/").text
    assert upload(client)["state"]["_key"] != key  # Nor can it learn that a file has been sent.
    assert "secret" in client.post("/call/en/workbench", json={"table": "own", "_key": key}).text


@pytest.mark.parametrize("limit", ["tables", "memory"])
def test_memory_is_bounded_over_many_uploads(client, monkeypatch, limit):
    rows = b"x,y\n" + b"1,2\n2,5\n" * 8000
    in_use = upload(client, rows)["state"]
    room_for_four = {"tables": 4, "memory": 4 * STORE.find(in_use["_key"]).memory}
    monkeypatch.setitem(LIMITS, limit, room_for_four[limit])
    tables = [weakref.ref(STORE.find(in_use["_key"]).table)]
    for _ in range(10):
        tables.append(weakref.ref(STORE.find(upload(client, rows)["state"]["_key"]).table))
        assert "scene" in client.post("/call/en/workbench", json=in_use).json()
    gc.collect()
    assert [index for index, table in enumerate(tables) if table()] == [0, 8, 9, 10]


def test_large_requests_take_turns_and_small_ones_pass_them(client, monkeypatch):
    entered, released = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(
        scenes, "call", lambda _, s, __: s and (entered.release() or released.wait(20))
    )
    large = {"text": "a" * scenes.LARGEST_REQUEST}
    with ThreadPoolExecutor(4) as pool:
        sent = [pool.submit(client.post, "/call/en/workbench", json=large) for _ in range(4)]
        assert all(entered.acquire(timeout=20) for _ in range(calls.UPLOADS_AT_ONCE))
        assert client.post("/call/en/workbench", json={}).json() == {}
        assert not entered.acquire(timeout=0.2)
        released.set()
        assert [each.result().json() for each in sent] == [True] * 4


def post(connection, name, state):
    connection.request("POST", f"/call/en/{name}", json.dumps(state))
    response = connection.getresponse()
    assert response.status == 200
    return json.load(response)


def test_a_class_of_40_dragging_at_once_each_gets_its_own_answers(server_url):
    def learner(seat):
        with closing(HTTPConnection(urlsplit(server_url).netloc, timeout=120)) as connection:
            content = base64.b64encode(f"x,y\n0,{seat}\n1,{seat + 2}\n".encode()).decode()
            own = post(connection, "workbench", {"_upload": {"content": content}})["state"]
            for lr in (0.1, 0.2):
                scene = post(connection, "workbench", own | {"lr": lr, "steps": 0})["scene"]
                assert scene["loss"] == pytest.approx((seat**2 + (seat + 2) ** 2) / 2)
                state = {"lr": lr + seat / 1000, "scale": "standard"}
                assert post(connection, "workbench", state)["scene"]["used"]["lr"] == state["lr"]
                scene = post(connection, "mse", {"p": [seat], "t": [lr]})["scene"]
                assert scene["loss"] == pytest.approx((seat - lr) ** 2)

    with ThreadPoolExecutor(40) as pool:
        list(pool.map(learner, range(40)))


ENDLESS = "module m;\nfn f() -> f64 { var x: f64 = 0; while (true) { x += 1; } return x; }\n"


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("workbench", {"loss": "huber", "optimizer": "adam", "lr": 0.01, "steps": 60_000}),
        ("player", {"spec": "own", "_source": ENDLESS + "test t { assert(f() > 0); }\n"}),
    ],
    ids=["fit", "spec"],
)
def test_long_work_does_not_hold_up_the_others(client, name, state):
    assert "scene" in client.post(f"/call/en/{name}", json={}).json()
    answered = 0
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(client.post, f"/call/en/{name}", json=state)
        time.sleep(0.05)
        while answered < 3 and not slow.done():
            assert "scene" in client.post("/call/en/mse", json={}).json()
            answered += not slow.done()
        assert "scene" in slow.result().json()
    assert answered == 3


def test_a_class_of_slow_calls_leaves_room_for_more(client, monkeypatch):
    entered, released = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr(
        scenes, "call", lambda _, s, __: s and (entered.release() or released.wait(20))
    )
    with ThreadPoolExecutor(40) as pool:
        slow = [pool.submit(client.post, "/call/en/mse", json={"n": n}) for n in range(40)]
        assert all(entered.acquire(timeout=20) for _ in slow)
        assert client.get("/web/icon.svg").status_code == 200
        assert client.post("/call/en/mse", json={}).json() == {}
        released.set()
        assert all(each.result().json() is True for each in slow)


def test_a_request_that_does_not_arrive_in_time_is_dropped_but_a_slow_answer_is_not():
    program = """
import time
from slopewise.lab import deadline, scenes, server
deadline.PATIENCE, scenes.call = 0.5, lambda *_: time.sleep(1) or "late"
print((listener := server.listen(0)).getsockname()[1], flush=True)
server.serve(listener)
"""
    head = b"POST /call/en/mse HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
    with ExitStack() as stack:
        lab = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
        stack.enter_context(lab)
        stack.callback(lab.kill)
        address = server.HOST, int(lab.stdout.readline())

        def connect(start):
            client = stack.enter_context(socket.create_connection(address, timeout=20))
            client.sendall(start)
            return client

        stalled = [connect(start) for start in (b"", head[:30], head + b"{")]
        patient = stack.enter_context(closing(HTTPConnection(*address, timeout=20)))
        assert post(patient, "mse", {}) == "late"
        assert [client.recv(1) for client in stalled] == [b""] * 3

        with pytest.raises(ConnectionError):  # noqa: PT012
            for byte in head:  # Each request on a connection has its own deadline.
                patient.sock.sendall(bytes([byte]))
                time.sleep(0.1)


@pytest.mark.parametrize(
    ("name", "body"), [("mse", "{}"), ("mse", '{"loss": "да"}'), ("mse", "{"), ("no", "{}")]
)
def test_the_socket_gives_the_reply_that_a_request_gets(client, name, body):
    with client.websocket_connect("ws://127.0.0.1:8642/call/ru") as connection:
        for _ in range(2):
            connection.send_text(f"{name} {body}")
            assert connection.receive_text() == client.post(f"/call/ru/{name}", content=body).text


def test_the_socket_refuses_other_sites_and_long_messages_and_logs_nothing(start_lab):
    process, url = start_lab()
    host = urlsplit(url).netloc

    def connect(path="call/en", origin=f"http://{host}"):
        return open_socket(f"ws://{host}/{path}", origin=origin, proxy=None)

    origins = "http://other.example", "http://127.0.0.1:1", "null"
    paths = "call/xx", "en/mse/", "web/dom.js"
    for wrong in (*({"origin": each} for each in origins), *({"path": each} for each in paths)):
        with pytest.raises(InvalidStatus, match="403"), connect(**wrong):
            pass
    for message in b"mse {}", "mse " + " " * scenes.LARGEST_REQUEST:
        with connect() as connection, pytest.raises(ConnectionClosed):  # noqa: PT012
            connection.send(message)
            connection.recv(20)
    with connect() as connection:
        connection.send("workbench {}")  # Its reply will find nobody.
    with connect() as connection:
        connection.send("workbench {}")
        assert "scene" in json.loads(connection.recv(60))
    process.kill()
    assert process.stdout.read() == "Press Ctrl-C to stop it.\n"


@pytest.mark.only_on("server")
def test_a_call_that_the_socket_drops_is_sent_again_as_a_request(visit):
    tab, dropped = visit("en/mse/", fresh=True), []

    def drop_each_call(connection):
        connection.on_message(lambda call: (dropped.append(call), connection.close()))

    tab.page.route_web_socket("**/call/*", drop_each_call)
    tab.go("en/gradient-descent/?stage=all")
    for step in range(1, 50):  # A socket takes a moment to open.
        tab.button("lab.figure.step").click()
        assert tab.value("step") == step
        if len(dropped) == 2:
            break
    assert len(dropped) == 2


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
@pytest.mark.only_on("server")
def test_ctrl_c_stops_the_lab_and_its_page_recovers_when_it_is_back(start_lab, visit):
    process, url = start_lab()
    tab = visit("en/gradient-descent/?stage=all", root=url)
    long_fit = {"loss": "huber", "optimizer": "adam", "lr": 0.01, "batch_size": 1, "steps": 10**5}
    with ExitStack() as stack:
        for _ in range(8):  # Together they would take far longer than the wait below.
            busy = stack.enter_context(closing(HTTPConnection(urlsplit(url).netloc)))
            busy.request("POST", "/call/en/workbench", json.dumps(long_fit))
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as last:
            post(last, "mse", {})  # Calls start in turn, so the others are now running.
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 0
    assert process.stdout.read() == "Press Ctrl-C to stop it.\n"
    tab.button("lab.figure.step").click()
    tab.expect(tab.page.locator("#status")).to_contain_text("not answering")
    start_lab(port=urlsplit(url).port)
    assert tab.value("loss") == pytest.approx(2.825)
    tab.expect(tab.page.locator("#status")).to_be_empty()
    tab.complaints[:] = [line for line in tab.complaints if "ERR_CONNECTION" not in line]
