import shutil

import pytest

from tests.tools.doctor.conftest import said, unprivileged
from weed_tools.doctor import computer
from weed_tools.doctor.computer import check_clock, check_heat
from weed_tools.doctor.dds import check_dds
from weed_tools.doctor.disk import check_disk

RANGE, PROFILES = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS_DEFAULT_PROFILES_FILE"


class Usage(tuple):
    free = property(lambda self: self[2])


def leave_room(monkeypatch, free_mb):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Usage((free_mb * 1e6, 0, free_mb * 1e6)))


@pytest.mark.parametrize(
    ("name", "value", "status", "cause", "remedy"),
    [
        (RANGE, "", "warning", "anyone on the network", f"export {RANGE}=LOCALHOST"),
        (RANGE, "OFF", "failure", "no odometry", f"export {RANGE}=LOCALHOST"),
        (RANGE, "subnet", "warning", "does not know the range", RANGE),
        ("ROS_DOMAIN_ID", "robot", "failure", "not from 0 to 232", "ROS_DOMAIN_ID"),
        ("ROS_DOMAIN_ID", "150", "warning", "may take the ports", "up to 101"),
        ("RMW_IMPLEMENTATION", "rmw_other_cpp", "failure", "not installed", "jazzy-rmw-other-cpp"),
        (PROFILES, "gone.xml", "failure", "No such file", f"unset {PROFILES}"),
        (PROFILES, "cut.xml", "failure", "cannot read", f"unset {PROFILES}"),
        (PROFILES, "plain.xml", "warning", "no heartbeatPeriod", "fastdds.xml"),
    ],
)
def test_a_dds_setting_is_named(clinic, monkeypatch, name, value, status, cause, remedy):
    clinic.put("cut.xml", "<profiles>")
    clinic.put("plain.xml", "<profiles/>")
    monkeypatch.chdir(clinic.folder)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(clinic.folder))
    monkeypatch.setenv(name, value)
    said(list(check_dds(clinic.robot())), status, cause, remedy)


def test_small_shared_memory_and_socket_buffers_are_named(clinic, monkeypatch):
    clinic.put("dev/shm/file")
    clinic.put("proc/sys/net/core/rmem_default", "212992\n")
    leave_room(monkeypatch, 67)
    findings = clinic.run(check_dds)
    said(findings, "warning", "67 of 67 MB", "--shm-size")
    said(findings, "warning", "0.2 MB, for frames of 2.8 MB", "rmem_%s=8388608")


def test_a_wrong_or_drifting_clock_is_named(clinic, monkeypatch):
    monkeypatch.setattr(computer, "RELEASE_DATE", "9999-01-01")
    findings = clinic.run(check_clock)
    said(findings, "failure", "before this weedscout was made", "timedatectl set-ntp true")
    said(findings, "warning", "no real-time clock", "battery")
    monkeypatch.setattr(computer, "RELEASE_DATE", "1970-01-01")
    monkeypatch.setattr(computer, "_kernel_clock_state", lambda: 5)
    said(clinic.run(check_clock), "warning", "not synchronised", "timedatectl set-ntp true")


def test_heat_and_a_weak_supply_are_named(clinic, monkeypatch):
    said(clinic.run(check_heat), "not checked", "no thermometer")
    for name, text in {
        "thermal_zone0/type": "cpu-thermal",
        "thermal_zone0/temp": "91500",
        "cooling_device0/type": "pwm-fan",
        "cooling_device0/cur_state": "3",
        "cooling_device1/type": "cpufreq-cpu0",
        "cooling_device1/cur_state": "2",
    }.items():
        clinic.put(f"sys/class/thermal/{name}", text)
    clinic.program("vcgencmd", "echo throttled=0x50000", monkeypatch)
    findings = clinic.run(check_heat)
    said(findings, "warning", "92 °C", "fan")
    said(findings, "warning", "slowing cpufreq-cpu0")
    said(findings, "warning", "voltage", "stronger supply")
    assert not [finding for finding in findings if "pwm-fan" in finding.message]


def test_a_bag_shortens_the_hours_of_the_disk_that_it_shares(clinic, monkeypatch):
    clinic.parameters |= {"run_dir": clinic.folder / "run", "bag_dir": clinic.folder / "bag"}
    leave_room(monkeypatch, 20_000)
    assert 13 < said(clinic.run(check_disk), "ok", "20.0 GB").values["hours"] < 15
    findings = clinic.run(check_disk, record=True)
    assert said(findings, "warning", "/run has", "larger disk").values["hours"] < 1
    leave_room(monkeypatch, 150)
    said(clinic.run(check_disk), "failure", "needs more than 200 MB", "delete old runs")


def test_a_folder_that_cannot_be_written_is_named(clinic):
    findings = clinic.run(unprivileged(check_disk), run_dir="/usr/weedscout runs/drive")
    said(findings, "failure", "Permission denied", "install -d -o $USER '/usr/weedscout runs'")
