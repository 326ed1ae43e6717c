"""Closing a connection whose request is too long in coming. Uvicorn alone would wait for ever."""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from starlette.types import ASGIApp, Message, Receive, Scope, Send

PATIENCE = 30  # Seconds for a whole request to arrive in.


class Loop(asyncio.SelectorEventLoop):
    """An event loop that gives each connection of its servers a deadline."""

    async def create_server(self, protocol: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return await super().create_server(lambda: _Deadline(protocol()), *args, **kwargs)


def lifted_while_answering(app: ASGIApp) -> ASGIApp:
    """The deadline is lifted once a request is whole, and set again for the next one."""

    async def timed(scope: Scope, receive: Receive, send: Send) -> None:
        if (deadline := _by_client.get(scope.get("client"))) is None:
            return await app(scope, receive, send)

        async def receive_in_time() -> Message:
            if not (message := await receive()).get("more_body"):
                deadline.timer.cancel()
            return message

        try:
            return await app(scope, receive_in_time, send)
        finally:
            deadline.timer.cancel()
            deadline.start()

    return timed


class _Deadline(asyncio.Protocol):
    """It greets a connection, and hands it over to the server's own protocol."""

    def __init__(self, protocol: asyncio.Protocol) -> None:
        self.protocol = protocol

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.Transport = transport
        _by_client[transport.get_extra_info("peername")] = self
        self.start()
        transport.set_protocol(self.protocol)
        self.protocol.connection_made(transport)

    def start(self) -> None:
        self.timer = asyncio.get_running_loop().call_later(PATIENCE, self._expire)

    def _expire(self) -> None:
        if self.transport.is_reading():
            self.transport.abort()
        elif not self.transport.is_closing():  # An upload's wait for its turn is not its fault.
            self.start()


#: A deadline is kept alive by its timer, or by the request that has lifted it.
_by_client: WeakValueDictionary[object, _Deadline] = WeakValueDictionary()
