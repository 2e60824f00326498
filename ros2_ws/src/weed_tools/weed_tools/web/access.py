"""Who may see the page: anyone with the password, or else only this computer's own browser."""

import hashlib
import re
import secrets
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse
from starlette.requests import ClientDisconnect

STATIC = Path(__file__).with_name("static")
SESSION_S = 30 * 86400
MAX_SESSIONS = 1000
MAX_BODY_BYTES = 4096
WRONG_TRIES_S, MAX_WRONG_TRIES_EACH, MAX_WRONG_TRIES = 60, 5, 30
_OF_THE_FORM = ("/static/login.css", "/static/icon.svg")
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


async def only_from_this_computer(request: Request) -> Response | None:
    """Another site can point its own name at 127.0.0.1, but cannot change the Host header."""
    # A proxy that adds no header and rewrites Host may still give itself away by HTTP/1.0.
    is_proxied = request.scope["http_version"] == "1.0" or any(
        name.startswith(_PROXY_HEADERS) for name in request.headers
    )
    if _LOOPBACK_HOST.fullmatch(request.headers.get("host", "")) and not is_proxied:
        return None
    return PlainTextResponse(
        "This page has no password, so it opens only on its own computer, at localhost. "
        "Give it a password to reach it by another name or through a proxy.",
        403,
    )


def only_from_this_page(request: Request) -> Response | None:
    """Another site may link to the page, and do nothing else."""
    headers = request.headers
    if request.scope["path"] == "/" or headers.get("sec-fetch-site") in ("same-origin", "none"):
        return None
    # Over plain HTTP to another computer, a browser sends Origin alone.
    origin = headers.get("origin")
    is_ours = origin is None or origin.partition("://")[2] == headers.get("host")
    if is_ours and "sec-fetch-site" not in headers:
        return None
    return PlainTextResponse("Requests from other sites are refused.", 403)


def only_small_bodies(request: Request) -> Response | None:
    size = int(request.headers.get("content-length", 0))
    if size <= MAX_BODY_BYTES and "transfer-encoding" not in request.headers:
        return None
    return JSONResponse({"detail": f"A request may hold {MAX_BODY_BYTES} bytes."}, 413)


class Login:
    """Sessions are kept in memory, so a restart, as for a new password, ends them all."""

    def __init__(
        self, site: str, password: str, steady_s: Callable[[], float] = time.monotonic
    ) -> None:
        # Cookies ignore the port, and one computer may serve both pages.
        self._site, self._cookie = site, f"weedscout-{site}-session"
        self._password = _digest(password)
        self._steady_s = steady_s
        self._ends_s: dict[bytes, float] = {}
        self._wrong_tries: deque[tuple[float, str]] = deque()

    async def __call__(self, request: Request) -> Response | None:
        """The answer to a request that may go no further."""
        path, is_post = request.scope["path"], request.method == "POST"
        if path == "/login":
            return await self._log_in(request) if is_post else self._form()
        if path in _OF_THE_FORM:
            return None
        session = _digest(request.cookies.get(self._cookie, ""))
        if self._ends_s.get(session, -1) < self._steady_s():
            if path in ("/", "/logout"):
                return RedirectResponse("login", 303)
            return PlainTextResponse("Log in first.", 401)
        if path == "/logout" and is_post:
            del self._ends_s[session]
            response = RedirectResponse("login", 303)
            response.delete_cookie(self._cookie)
            return response
        return None

    async def _log_in(self, request: Request) -> Response:
        body = b""
        try:
            async for part in request.stream():
                if len(body := body + part) > MAX_BODY_BYTES:
                    return self._form("That is too long to be the password.", 413)
        except ClientDisconnect:
            return self._form("The password did not arrive.", 400)
        # Nothing is awaited from here on, so tries at the same time cannot slip past the limit.
        client = request.client.host if request.client else ""
        if self._is_limited(client):
            response = self._form("Too many wrong tries. Wait a minute.", 429)
            response.headers["Retry-After"] = str(WRONG_TRIES_S)
            return response
        given = parse_qs(body.decode(errors="replace")).get("password", [""])[0]
        if not (given and secrets.compare_digest(_digest(given), self._password)):
            self._wrong_tries.append((self._steady_s(), client))
            return self._form("That is not the password.", 403)

        if len(self._ends_s) >= MAX_SESSIONS:
            del self._ends_s[next(iter(self._ends_s))]
        token = secrets.token_urlsafe()
        self._ends_s[_digest(token)] = self._steady_s() + SESSION_S
        is_https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response = RedirectResponse(".", 303)
        response.set_cookie(
            self._cookie, token, SESSION_S, secure=is_https, httponly=True, samesite="lax"
        )
        return response

    def _is_limited(self, client: str) -> bool:
        tries = self._wrong_tries
        while tries and tries[0][0] <= self._steady_s() - WRONG_TRIES_S:
            tries.popleft()
        its_own = sum(who == client for _, who in tries)
        return its_own >= MAX_WRONG_TRIES_EACH or len(tries) >= MAX_WRONG_TRIES

    def _form(self, message: str = "", status: int = 200) -> Response:
        page = (STATIC / "login.html").read_text(encoding="utf-8")
        return HTMLResponse(page.format(site=self._site, message=message), status)


def _digest(text: str) -> bytes:
    """Of one length, so that comparing tells nothing of the secret's."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
