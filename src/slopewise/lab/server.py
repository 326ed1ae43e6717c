"""The carrier for one's own machine: pages and scenes over HTTP, on the loopback address only."""

import asyncio
import mimetypes
import os
import signal
import socket
import sys
import threading

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slopewise.errors import InputError
from slopewise.lab import deadline, pages
from slopewise.lab.calls import Calls
from slopewise.lab.scenes import LARGEST_REQUEST
from slopewise.words import languages, say

HOST = "127.0.0.1"
DEFAULT_PORT = 8642
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # Another release may answer on this port tomorrow.
}
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app() -> Starlette:
    # Starlette asks the system. Windows may answer `text/plain`, which no browser runs.
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    files = StaticFiles(directory=pages.WEB, follow_symlink=True)  # Some installers link them.
    compressed = [Middleware(GZipMiddleware)]  # Replies to calls are small, and in a hurry.
    calls = Calls()
    routes = [
        Route("/call/{lang}/{name}", calls.by_request, methods=["POST"]),
        WebSocketRoute("/call/{lang}", calls.by_socket),
        Mount("/web", files, middleware=compressed),
        Route("/{address:path}", _page, middleware=compressed),
    ]
    return Starlette(routes=routes, middleware=[Middleware(_guarded)])


def listen(port: int | None = None) -> socket.socket:
    """Open the port asked for; without one, the default port or else any that is free."""
    try:
        listener = socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError("lab.errors.port_taken", port=str(port)) from error
    # asyncio sets this only on sockets of its own making; without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket) -> None:
    """Answer requests until Ctrl-C, which ends the process."""
    app = deadline.lifted_while_answering(create_app())
    config = uvicorn.Config(
        app,
        log_level="warning",
        http="h11",
        proxy_headers=False,
        ws="websockets-sansio",
        ws_max_size=LARGEST_REQUEST,
        ws_per_message_deflate=False,
    )

    def run() -> None:
        with asyncio.Runner(loop_factory=deadline.Loop) as runner:
            runner.run(uvicorn.Server(config).serve([listener]))

    # A short call gives up the interpreter often, and beside a long one waits to get it back.
    sys.setswitchinterval(0.0005)
    # Nothing needs saving, and an orderly exit would wait for each running fit to end. In the
    # main thread, Uvicorn would take the signal for itself.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    (thread := threading.Thread(target=run)).start()
    while thread.is_alive():
        thread.join(0.2)  # On Windows, a signal does not end a wait.


def _guarded(app: ASGIApp) -> ASGIApp:
    """Refuse what another site sends, directly or by pointing its own name at this machine."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        is_welcome = scope["type"] == "lifespan" or _is_own(Headers(scope=scope))
        answer = app if is_welcome else PlainTextResponse(say("lab.errors.foreign"), 403)
        await answer(scope, receive, send_with_headers)

    return guard


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    is_local = host.partition(":")[0] in (HOST, "localhost")
    return is_local and headers.get("origin") in (None, f"http://{host}")


def _page(request: Request) -> Response:
    address, known = request.path_params["address"], pages.addresses()
    if address in known:
        return HTMLResponse(pages.render(address))
    if f"{address}/" in known:
        return RedirectResponse(request.url.replace(path=f"/{address}/"))
    if (translated := f"{_preferred_language(request)}/{address}") in known:
        return RedirectResponse(request.url.replace(path=f"/{translated}"))
    return HTMLResponse(pages.render_missing(address), 404)


def _preferred_language(request: Request) -> str:
    wishes = request.headers.get("accept-language", "").lower().split(",")
    codes = (wish.partition(";")[0].partition("-")[0].strip() for wish in wishes)
    return next((code for code in codes if code in languages()), "en")
