"""The running station: the page on a thread of its own, and the receiver on this one."""

import ipaddress
import logging
import os
import socket
import threading
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.process import set_on_interrupt
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.transceiver import Transceiver
from weed_station.database import name_of, open_database
from weed_station.listening import STEP_S, Listener, airtime_folder
from weed_station.password import PASSWORD_VARIABLE
from weed_station.store import Database
from weed_station.web.app import create_app

_NO_RADIO = "no radio is chosen: start the station with --radio"
_LAST_REQUESTS_S = 2
_log = logging.getLogger(__name__)


class ServerSettings(NamedTuple):
    host: str
    port: int
    password: str | None
    certificate: Path | None
    private_key: Path | None


def serve(database: str, site: ServerSettings, radio: RadioSettings) -> None:
    """Until Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    plan = None if radio.radio == "none" else plan_for(radio)
    with ExitStack() as stack:
        port = stack.enter_context(_bind(site))
        engine = open_database(database)
        stack.callback(engine.dispose)
        listener = None
        if plan:
            transceiver = Transceiver(
                plan, partial(open_radio, radio, plan), airtime_folder(engine)
            )
            listener = stack.enter_context(closing(Listener(transceiver, Database(engine))))
        fault = listener.fault if listener else lambda: _NO_RADIO
        server = _server(create_app(engine, password=site.password, receiver_fault=fault), site)

        set_on_interrupt(stop := threading.Event())
        page = threading.Thread(target=server.run, args=([port],), daemon=True)
        page.start()
        print(f"The page of {name_of(engine)} is at {_address(site, port)}", flush=True)
        if not listener:
            _log.warning(f"Not receiving: {_NO_RADIO}")
        while not stop.wait(0 if listener else STEP_S):
            if not page.is_alive():
                raise WeedscoutError("the page's server has stopped")
            if listener:
                listener.step()
        server.should_exit = True
        page.join(2 * _LAST_REQUESTS_S)


def _bind(site: ServerSettings) -> socket.socket:
    try:
        found = socket.getaddrinfo(site.host, site.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise WeedscoutError(f"--host {site.host} is not an address or a known name") from None
    family, *_, address = min(found)  # IPv4 first
    is_loopback = ipaddress.ip_address(address[0]).is_loopback
    if not is_loopback and site.password is None:
        raise WeedscoutError(
            f"other computers can reach {site.host}, so the page needs a password: "
            f"set {PASSWORD_VARIABLE} or give --password-file"
        )
    try:
        port = socket.create_server(address, family=family)
    except OSError as error:
        raise WeedscoutError(
            f"cannot listen on {site.host}, port {site.port}: {os.strerror(error.errno or 0)}; "
            "choose another --port or --host"
        ) from None
    if not is_loopback and not site.certificate:
        _log.warning("Without --certificate, others on the network can read the password.")
    return port


def _server(app: FastAPI, site: ServerSettings) -> uvicorn.Server:
    if site.private_key and not site.certificate:
        raise WeedscoutError("--private-key needs --certificate")
    config = uvicorn.Config(
        app,
        ssl_certfile=site.certificate,
        ssl_keyfile=site.private_key,
        log_config=None,
        server_header=False,
        timeout_graceful_shutdown=_LAST_REQUESTS_S,
    )
    try:
        config.load()
    except OSError as error:
        raise WeedscoutError(
            f"--certificate and --private-key must be a matching pair in PEM: {describe(error)}"
        ) from None
    return uvicorn.Server(config)


def _address(site: ServerSettings, port: socket.socket) -> str:
    host, number, *_ = port.getsockname()
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    elif site.password:  # A certificate is for a name.
        host = site.host
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if site.certificate else 'http'}://{host}:{number}/"
