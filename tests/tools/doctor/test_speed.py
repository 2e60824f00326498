from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.waiting import wait_until
from tests.tools.doctor.conftest import said
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.rig import Rig
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_sim.optics import Optics
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.stock import drawn_stock
from weed_tools.doctor import rehearsal, speed
from weed_tools.doctor.camera import check_camera
from weed_tools.doctor.geometry import check_geometry
from weed_tools.doctor.limits import CameraCoverage, speed_limits, view_of
from weed_tools.doctor.model import check_model
from weed_tools.doctor.power import watts_in
from weed_tools.evaluation.drive import map_frames, pair_up

START = "05-11-2026 09:30:00 RAM 2100/7620MB (lfb 4x4MB) CPU [9%@1510,off] GR3D_FREQ 12% tj@48.5C "
ORIN_NANO = START + "VDD_IN 7500mW/7000mW VDD_CPU_GPU_CV 2000mW/1900mW VDD_SOC 1500mW/1500mW"
AGX_ORIN = "VDD_GPU_SOC {}mW/1mW VDD_CPU_CV {}mW/1mW VIN_SYS_5V0 {}mW/1mW VDDQ_VDD2_1V8AO {}mW/1mW"
THOR = "VDD_GPU {}mW/1mW/9mW VDD_CPU_SOC_MSS {}mW/1mW/9mW VIN_SYS_5V0 {}mW/1mW/9mW VIN {}mW/1mW/9mW"


@pytest.fixture
def brief(clinic, colour_model, monkeypatch):
    monkeypatch.setattr(rehearsal, "MIN_TIMED_S", 0)
    monkeypatch.setattr(speed, "SIMULATED_FRAMES", 5)
    monkeypatch.setattr(speed, "_RECORDED_FRAMES", 5)
    clinic.parameters |= {"model": colour_model, "keep_mb": 0}


@given(st.lists(st.integers(0, 200_000), min_size=4, max_size=4))
def test_no_rail_is_added_twice(rails):
    assert watts_in(ORIN_NANO) == 7.5
    assert watts_in(START + AGX_ORIN.format(*rails)) == sum(rails[:3]) / 1000
    assert watts_in(START + THOR.format(*rails)) == rails[3] / 1000


@given(st.text(), st.integers(0, len(ORIN_NANO)))
def test_a_cut_or_strange_line_gives_no_false_watts(text, length):
    assert watts_in(f"{ORIN_NANO[:length]} {text}") in (None, 7.5)
    assert watts_in(f"{text} VDD_SOC 1500mW/1500mW") is None


@pytest.mark.parametrize(
    ("frame_s", "exposure_s", "binding", "speed_m_s"),
    [(0.01, 0.001, "frame_rate", 6), (0.04, 0.001, "processing", 3), (0.01, 0.01, "blur", 1)],
)
def test_the_lowest_limit_binds(frame_s, exposure_s, binding, speed_m_s):
    limits = speed_limits(CameraCoverage(0.6, 0.2, False, 0.01), 30, frame_s, exposure_s)
    assert min(limits.values()) == limits[binding] == pytest.approx(speed_m_s)


@pytest.mark.parametrize(("pitch_deg", "too_fast"), [(90, 6), (60, 10)])
def test_counts_hold_at_the_safe_speed_and_not_far_beyond(colour_model, pitch_deg, too_fast):
    mounting = replace(MOUNTING, camera_pitch_deg=pitch_deg)
    view = view_of(GroundProjector(Optics(480, 270, mounting).camera_info(0), mounting))
    fps = 10
    exposure_s = view.smear_m / view.stride_m / fps  # so that both limits bind at once
    safe_m_s = min(speed_limits(view, fps, 0.001, exposure_s).values())

    def plants(speed_m_s):
        drive = DriveSettings(1, 4, width=480, height=270, exposure_ms=1000 * exposure_s)
        scene = SimulatedScene(replace(drive, speed_m_s=speed_m_s), drawn_stock(), mounting)
        pipeline = Pipeline(PipelineSettings(str(colour_model), threads=1))
        (mapped,) = map_frames(rehearsal.simulated_frames(scene, fps), [pipeline], Rig(mounting))
        places = mapped.field.plants.position
        return places[(places[:, 0] > 1) & (places[:, 0] < 4)]

    slow, safe, hasty = (plants(share * safe_m_s) for share in (0.5, 1, too_fast))
    assert len(safe) == pytest.approx(len(slow), rel=0.05)
    assert len(pair_up(safe, slow, 0.05)[0]) > 0.93 * len(slow)
    assert len(pair_up(hasty, slow, 0.05)[0]) < 0.9 * len(slow)


def test_speed_and_watts_are_measured_and_the_meter_is_ended(clinic, webcam, brief, monkeypatch):
    started = clinic.folder / "started"
    script = f"echo '{ORIN_NANO}'; echo $$ > {started}; exec sleep 100"
    clinic.program("tegrastats", script, monkeypatch)

    def once_the_meter_runs(*arguments):
        wait_until(lambda: started.exists() and started.read_text())
        return rehearsal.time_drive(*arguments)

    monkeypatch.setattr(speed, "time_drive", once_the_meter_runs)
    checks = check_camera, check_geometry, check_model, speed.check_speed
    findings = clinic.run(*checks, max_exposure_ms=900)

    timing = said(findings, "ok", "with onnxruntime, on a simulated drive at 640x480").values
    assert timing["plants_in_view"] > 5
    driving = said(findings, "ok", "limited by motion blur", "lower max_exposure_ms").values
    assert driving["limits_m_s"]["blur"] == pytest.approx(0.003 * 640 * 0.8 / 500 / 0.9, rel=0.03)
    said(findings, "ok", "7.5 W")
    assert not Path("/proc", started.read_text().strip()).exists()


def test_a_recording_is_timed_and_assumptions_are_stated(clinic, brief, drive_bag):
    findings = clinic.run(check_camera, check_model, speed.check_speed, source=drive_bag)
    said(findings, "ok", "on your recording")
    said(findings, "warning", "assumes a lens of 62° at 0.8 m, an exposure of 4 ms")
    said(findings, "not checked", "tegrastats")
