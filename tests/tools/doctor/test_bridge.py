import grp
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.data import ROOT
from tests.tools.doctor.conftest import said, unprivileged
from weed_core.hardware.radios import at_modem
from weed_core.hardware.serial_port import SerialPort
from weed_core.telemetry.keys import key_text, new_key
from weed_sim.board import SimulatedBoard
from weed_sim.radio import raspberry_pi
from weed_sim.radio.air import Air
from weed_sim.terminal import Terminal
from weed_tools.doctor.bridge import check_board, check_radio
from weed_tools.doctor.examination import Check, run_together


@pytest.fixture
def port(clinic, monkeypatch):
    """Nothing answers on it."""
    monkeypatch.setattr(at_modem, "ANSWER_S", 0.05)
    monkeypatch.setattr(at_modem, "_GREET_EVERY_S", 0.05)
    with Terminal(clinic.folder / "dev/serial/by-id/usb-modem") as terminal:
        port = terminal.path.resolve()
        clinic.parameters |= {"radio": "rak3172", "radio_port": port, "region": "EU868"}
        yield port


def test_a_silent_modem_an_unstable_name_and_an_open_key_are_named(clinic, port):
    (key := clinic.put("key", key_text(new_key()))).chmod(0o644)
    findings = clinic.run(check_radio, key_file=key)
    said(findings, "failure", "does not answer", "power and wiring")
    said(findings, "warning", "another device at next boot", "by-id/usb-modem")
    said(findings, "warning", "open to every user", f"chmod 600 {key}")


def test_a_radio_without_region_or_key_is_not_opened(clinic, port):
    findings = clinic.run(check_radio, region="")
    said(findings, "failure", "without a region", "region")
    said(findings, "failure", "needs key_file", "weedscout station add-robot")
    said(findings, "not checked", "needs a plan")


def test_a_port_and_key_without_permission_are_named(clinic, port):
    group = grp.getgrgid(os.getgid()) if os.getuid() else grp.getgrnam("dialout")
    os.chown(port, -1, group.gr_gid)
    port.chmod(0o060)
    (key := clinic.put("key", key_text(new_key()))).chmod(0)
    robot = clinic.robot(key_file=key)
    robot.root = Path("/nowhere")  # since the test's own folder is closed to other users
    findings = list(run_together([Check("radio", unprivileged(check_radio), 60)], robot))
    said(findings, "failure", "no permission", f"sudo usermod -aG {group.gr_name} $USER")
    said(findings, "failure", "cannot use the key file", "sudo chown $USER")


def test_a_port_that_is_taken_is_left_alone(clinic, port):
    with closing(SerialPort(port)):
        said(clinic.run(check_radio), "failure", "in use by another program", "fuser")
    node = os.open(port, os.O_RDONLY | os.O_NOCTTY)
    with subprocess.Popen(["sleep", "100"], stdin=node) as other:  # it takes no lock
        findings = clinic.run(check_radio)
        other.kill()
    os.close(node)
    said(findings, "failure", "in use by sleep", f"kill {other.pid}")
    said(findings, "not checked", "a port that can be used")
    said(clinic.run(check_board, board_port=port), "failure", "both", "different ports")


def test_modem_manager_and_brltty_are_named_while_they_can_do_harm(clinic, port):
    def causes(**parameters):
        return "".join(f.message + f.remedy for f in clinic.run(check_radio, **parameters))

    number = port.stat().st_rdev
    record = f"run/udev/data/c{os.major(number)}:{os.minor(number)}"
    clinic.put(record, tags := "E:ID_MM_CANDIDATE=1\nE:ID_VENDOR_ID=1a86\nE:ID_MODEL_ID=7523\n")
    assert "ModemManager" not in causes()
    clinic.put("proc/812/comm", "ModemManager\n")
    said(clinic.run(check_radio), "warning", "ModemManager", 'ATTRS{idVendor}=="1a86"')
    clinic.put(record, f"{tags}E:ID_MM_DEVICE_IGNORE=1\n")
    assert "ModemManager" not in causes()

    clinic.put("usr/lib/udev/rules.d/85-brltty.rules")
    assert "apt remove" not in causes()
    assert "sudo apt remove brltty" in causes(radio_port=clinic.folder / "gone")


def test_a_sensor_that_is_unplugged_is_named(clinic):
    board = SimulatedBoard(ROOT / "firmware", port := clinic.folder / "board", speed=5)
    board.light.chip = None
    with board:
        findings = clinic.run(check_board, board_port=port)
    said(findings, "failure", "no light reading: the sensor does not answer", "wires")


def test_an_sx127x_answers_without_sending(clinic):
    def on_a_pi(robot):
        raspberry_pi.install(air := Air())
        yield from check_radio(robot)
        assert air.log == []

    clinic.parameters |= {"radio": "sx127x", "region": "EU868"}
    said(clinic.run(on_a_pi)[-1:], "ok", "the sx127x answers")
