"""The server's answers to calls of scenes, which come as requests or through a WebSocket."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from slopewise.errors import InputError
from slopewise.lab import scenes
from slopewise.lab.scenes import LARGEST_REQUEST
from slopewise.words import languages

CALLS_AT_ONCE = 128  # So that a whole class can wait for long runs, and hold up nobody else.
UPLOADS_AT_ONCE = 2  # Large requests take turns, which bounds the memory that they need.
HEAD_START = 0.05  # Seconds for which a call runs alone.


class Calls:
    def __init__(self) -> None:
        self._pool, self._turn = ThreadPoolExecutor(CALLS_AT_ONCE), asyncio.Lock()
        self._uploads = asyncio.Semaphore(UPLOADS_AT_ONCE)

    async def by_request(self, request: Request) -> Response:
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
                        await turn.enter_async_context(self._uploads)
                    body += chunk
            except ClientDisconnect:
                return _unreadable(lang, 400)
            return await self._in_turn(name, body, lang)

    async def by_socket(self, socket: WebSocket) -> None:
        """A message is a scene's name, a space, and what a request's body would be."""
        if (lang := socket.path_params["lang"]) not in languages():
            await socket.close()
            return
        await socket.accept()
        with suppress(WebSocketDisconnect):
            while text := (await socket.receive()).get("text"):
                name, _, body = text.partition(" ")
                response = await self._in_turn(name, bytearray(body, "utf-8"), lang)
                await socket.send_text(str(response.body, "utf-8"))

    async def _in_turn(self, name: str, body: bytearray, lang: str) -> Response:
        """Threads that fight over the interpreter get less done than calls that take turns. Only
        one that proves to be long has the next one started beside it."""
        async with self._turn:
            answer = asyncio.wrap_future(self._pool.submit(_answer, name, body, lang))
            await asyncio.wait([answer], timeout=HEAD_START)
        return await answer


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
