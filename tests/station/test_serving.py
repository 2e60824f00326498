"""The command as a process, with a modem on a pseudo-terminal."""

import os
import signal
import ssl
import subprocess
from contextlib import contextmanager
from itertools import count

import httpx

from tests.station.stored import TOP
from tests.support.command import WEEDSCOUT
from tests.support.waiting import poll, wait_until
from weed_core.hardware.radios.opening import plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.codec import encode
from weed_core.telemetry.packets import Uplink, seal, unseal_ack
from weed_core.telemetry.records import Total
from weed_sim.radio.air import Air, AirRadio
from weed_sim.radio.rak3172 import Rak3172


@contextmanager
def serving(home, ending, *options):
    """Gives the page's address."""
    command = [WEEDSCOUT, "station", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outside = {name: value for name, value in os.environ.items() if "WEEDSCOUT_STATION" not in name}
    with subprocess.Popen(command, env=outside | {"HOME": str(home)}, **pipes) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.send_signal(ending)
            log = process.communicate()[1]
    assert (process.returncode, "Traceback" in log) == (0, False), log


def test_it_starts_without_its_radio_and_receives_once_that_is_there(station, location, tmp_path):
    air, port = Air(), tmp_path / "modem"
    robot = AirRadio(air, plan_for(RadioSettings("rak3172", region="EU868")).profile)
    options = "--radio", "rak3172", "--radio-port", port, "--region", "EU868"

    with serving(tmp_path, signal.SIGTERM, "--database", location, *options) as address:

        def fault():
            return httpx.get(f"{address}api/now", trust_env=False).json()["receiver_fault"]

        wait_until(lambda: str(port) in fault())
        with Rak3172(air, port):
            for counter in count():
                robot.send(seal(station.key, Uplink(TOP, counter, encode(Total(TOP, 1, 5)))))
                if answer := poll(robot.receive, 0.4 + 0.02 * counter):
                    break
            assert unseal_ack(station.key, TOP, answer.payload)
            assert (fault(), station.values("totals", "count")) == ("", [5])


def test_https_with_a_password(tmp_path):
    certificate, key, password = (tmp_path / name for name in ("c.pem", "k.pem", "password"))
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=farm -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    password.write_text("a long enough one\n")
    options = "--certificate", certificate, "--private-key", key, "--password-file", password
    trust = ssl.create_default_context(cafile=certificate)

    with (
        serving(tmp_path, signal.SIGINT, *options) as address,
        httpx.Client(base_url=address, verify=trust, trust_env=False) as client,
    ):
        assert address.startswith("https://127.0.0.1:")
        assert client.get("api/now").status_code == 401
        client.post("login", data={"password": "a long enough one"})
        assert "no radio" in client.get("api/now").json()["receiver_fault"]
