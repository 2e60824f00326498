"""Serving a page from a thread of its own."""

import ipaddress
import logging
import os
import socket
import threading

import uvicorn
from fastapi import FastAPI

from weed_core.common.errors import WeedscoutError, describe
from weed_tools.web.website import ServerSettings, Website

_LAST_REQUESTS_S = 2
_log = logging.getLogger(__name__)


class PageServer:
    """It takes its port at once, so that wrong settings are refused before any other work."""

    def __init__(self, site: Website, settings: ServerSettings) -> None:
        self._site, self._settings = site, settings
        self._port = self._bind()
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    @property
    def address(self) -> str:
        host, number, *_ = self._port.getsockname()
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        elif self._settings.password:  # A certificate is for a name.
            host = self._settings.host
        host = f"[{host}]" if ":" in host else host
        return f"{'https' if self._settings.certificate else 'http'}://{host}:{number}/"

    def start(self, app: FastAPI) -> None:
        server = uvicorn.Server(self._configure(app))
        thread = threading.Thread(target=server.run, args=([self._port],), daemon=True)
        thread.start()
        self._running = server, thread

    def check(self) -> None:
        if not (self._running and self._running[1].is_alive()):
            raise WeedscoutError("the page's server has stopped")

    def close(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join(2 * _LAST_REQUESTS_S)
        self._port.close()

    def _bind(self) -> socket.socket:
        site, (host, number, password, certificate, _) = self._site, self._settings
        try:
            found = socket.getaddrinfo(host, number, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise WeedscoutError(
                f"{site.host_option} {host} is not an address or a known name"
            ) from None
        family, *_, address = min(found)  # IPv4 first
        is_loopback = ipaddress.ip_address(address[0]).is_loopback
        if not is_loopback and password is None:
            raise WeedscoutError(
                f"other computers can reach {host}, so the page needs a password: "
                f"set {site.password_variable} or give {site.password_option}"
            )
        try:
            port = socket.create_server(address, family=family)
        except OSError as error:
            raise WeedscoutError(
                f"cannot listen on {host}, port {number}: {os.strerror(error.errno or 0)}; "
                f"choose another {site.port_option} or {site.host_option}"
            ) from None
        # Or a short answer would wait 40 ms for its header to be acknowledged.
        port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not is_loopback and not certificate:
            _log.warning(
                f"Without {site.tls_options[0]}, others on the network can read the password."
            )
        return port

    def _configure(self, app: FastAPI) -> uvicorn.Config:
        settings, (certificate, private_key) = self._settings, self._site.tls_options
        if settings.private_key and not settings.certificate:
            raise WeedscoutError(f"{private_key} needs {certificate}")
        config = uvicorn.Config(
            app,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.private_key,
            log_config=None,
            server_header=False,
            timeout_graceful_shutdown=_LAST_REQUESTS_S,
        )
        try:
            config.load()
        except OSError as error:
            raise WeedscoutError(
                f"{certificate} and {private_key} must be a matching pair in PEM: {describe(error)}"
            ) from None
        return config
