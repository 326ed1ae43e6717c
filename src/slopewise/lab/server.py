"""The carrier for one's own machine: pages and scenes over HTTP, on the loopback address only."""

import asyncio
import json
import mimetypes
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slopewise.errors import InputError
from slopewise.lab import deadline, pages, scenes
from slopewise.lab.scenes import LARGEST_REQUEST
from slopewise.words import languages, say

HOST = "127.0.0.1"
DEFAULT_PORT = 8642
CALLS_AT_ONCE = 128  # So that a whole class can wait for long runs, and hold up nobody else.
UPLOADS_AT_ONCE = 2  # Large requests take turns, which bounds the memory that they need.
HEAD_START = 0.05  # Seconds for which a call runs alone.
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
    routes = [
        Route("/call/{lang}/{name}", _call, methods=["POST"]),
        Mount("/web", files, middleware=compressed),
        Route("/{address:path}", _page, middleware=compressed),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(_guarded)])
    app.state.pool = ThreadPoolExecutor(CALLS_AT_ONCE)
    app.state.calls = asyncio.Lock()
    app.state.uploads = asyncio.Semaphore(UPLOADS_AT_ONCE)
    return app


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
    config = uvicorn.Config(app, log_level="warning", http="h11", ws="none", proxy_headers=False)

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

        is_welcome = scope["type"] != "http" or _is_own(Headers(scope=scope))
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


async def _call(request: Request) -> Response:
    name, lang = request.path_params["name"], request.path_params["lang"]
    if lang not in languages():
        return _unreadable("en", 404)
    most, body = scenes.largest_request(name), bytearray()
    async with AsyncExitStack() as turn:
        try:
            async for chunk in request.stream():
                if len(body) + len(chunk) > most:
                    error = InputError("lab.errors.too_large", most=most)
                    return JSONResponse(scenes.refusal(error, lang), 413)
                if len(body) <= LARGEST_REQUEST < len(body) + len(chunk):
                    await turn.enter_async_context(request.app.state.uploads)
                body += chunk
        except ClientDisconnect:
            return _unreadable(lang, 400)
        shared = request.app.state
        # Threads that fight over the interpreter get less done than calls that take turns. Only
        # one that proves to be long has the next one started beside it.
        async with shared.calls:
            answer = asyncio.wrap_future(shared.pool.submit(_answer, name, body, lang))
            await asyncio.wait([answer], timeout=HEAD_START)
        response: Response = await answer
        return response


def _answer(name: str, body: bytearray, lang: str) -> Response:
    # A large request is one long text. As countless tiny lists it would take 20 times the memory.
    if sum(map(body.count, b",[")) > LARGEST_REQUEST:
        return _unreadable(lang, 400)
    try:
        state = json.loads(body)
    except (ValueError, RecursionError):
        return _unreadable(lang, 400)
    body.clear()
    # A mistyped number is an ordinary reply: an error status would be logged by the browser.
    return Response(scenes.reply(name, state, lang), media_type="application/json")


def _unreadable(lang: str, status: int) -> Response:
    return JSONResponse(scenes.refusal(InputError("lab.errors.bad_request"), lang), status)
