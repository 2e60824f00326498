"""What every page's application has: the guard before it, and its static files."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weed_tools.web.access import (
    STATIC,
    Login,
    only_from_this_computer,
    only_from_this_page,
    only_small_bodies,
)
from weed_tools.web.website import Website

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, a browser would also withhold Origin
    "X-Content-Type-Options": "nosniff",
}


def guarded_app(site: Website, password: str | None, static: Path) -> FastAPI:
    """`static` holds the page's index.html. The shared files are served as if they lay there."""
    app = FastAPI(openapi_url=None)
    admit = only_from_this_computer if password is None else Login(site.name, password)
    app.add_middleware(_Guard, admit)
    files = StaticFiles(directory=static)
    files.all_directories.append(STATIC)
    app.mount("/static", files)

    @app.get("/")
    def page() -> Response:
        return FileResponse(static / "index.html")

    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    return app


class _Guard:
    """Plain ASGI, so that a download which fails half-way is cut off and does not look whole."""

    def __init__(
        self, app: ASGIApp, turn_away: Callable[[Request], Awaitable[Response | None]]
    ) -> None:
        self._app, self._turn_away = app, turn_away

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None
        if scope["type"] == "http":
            request = Request(scope, receive)
            refusal = (
                await self._turn_away(request)
                or only_from_this_page(request)
                or only_small_bodies(request)
            )
        await (refusal or self._app)(scope, receive, send_with_headers)
