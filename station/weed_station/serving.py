"""The running station: the page on a thread of its own, and the receiver on this one."""

import logging
import threading
from contextlib import ExitStack, closing
from functools import partial

from weed_core.common.process import set_on_interrupt
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.transceiver import Transceiver
from weed_station import SITE
from weed_station.database import name_of, open_database
from weed_station.listening import STEP_S, Listener, airtime_folder
from weed_station.store import Database
from weed_station.web.app import create_app
from weed_tools.web.server import PageServer
from weed_tools.web.website import ServerSettings

_NO_RADIO = "no radio is chosen: start the station with --radio"
_log = logging.getLogger(__name__)


def serve(database: str, site: ServerSettings, radio: RadioSettings) -> None:
    """Until Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    plan = None if radio.radio == "none" else plan_for(radio)
    with ExitStack() as stack:
        server = stack.enter_context(closing(PageServer(SITE, site)))
        engine = open_database(database)
        stack.callback(engine.dispose)
        listener = None
        if plan:
            transceiver = Transceiver(
                plan, partial(open_radio, radio, plan), airtime_folder(engine)
            )
            listener = stack.enter_context(closing(Listener(transceiver, Database(engine))))
        fault = listener.fault if listener else lambda: _NO_RADIO
        set_on_interrupt(stop := threading.Event())
        server.start(create_app(engine, password=site.password, receiver_fault=fault))
        stack.callback(server.close)  # before the database
        print(f"The page of {name_of(engine)} is at {server.address}", flush=True)
        if not listener:
            _log.warning(f"Not receiving: {_NO_RADIO}")
        while not stop.wait(0 if listener else STEP_S):
            server.check()
            if listener:
                listener.step()
