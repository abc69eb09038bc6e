"""Prefect answers 503 when two writes to SQLite meet. Its client tries again, but its UI loses the edit."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)


class RetryWhenBusy:
    """ASGI middleware that repeats such a request, whose transaction was rolled back."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())
        for pause in _PAUSES:
            if await self._answered(scope, _replay(request, receive), send):
                return
            await asyncio.sleep(pause)
        await self.app(scope, _replay(request, receive), send)

    async def _answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
        busy = False

        async def send_unless_busy(message: Message) -> None:
            nonlocal busy
            busy = busy or message.get("status") == 503
            if not busy:
                await send(message)

        try:
            await self.app(dict(scope), receive, send_unless_busy)
        except Exception:
            # Starlette raises the error again after it has answered.
            if not busy:
                raise
        return not busy


def _replay(request: list[Message], receive: Receive) -> Receive:
    messages = iter(request)

    async def replayed() -> Message:
        return next(messages, None) or await receive()

    return replayed
