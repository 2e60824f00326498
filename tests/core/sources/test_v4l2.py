"""The V4L2 source over a simulated camera."""

import cv2
import pytest

from tests.support.webcam import Webcam
from weed_core.common.errors import BadImageError, SourceLostError
from weed_core.sources.v4l2 import V4l2Camera
from weed_core.sources.v4l2_controls import CaptureSettings


@pytest.fixture
def webcam(tmp_path, monkeypatch):
    webcam = Webcam(tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", webcam.open)
    return webcam


def test_reopens_under_a_new_name_and_sets_everything_again(webcam):
    settings = CaptureSettings(max_exposure_ms=2, gain=30, white_balance_k=5500, focus=40)
    camera = V4l2Camera(webcam.node, settings)
    camera.read()
    webcam.unplug()
    for cause in ("sends no frames", "is not connected"):
        with pytest.raises(SourceLostError, match=cause):
            camera.read()
    webcam.plug_in("video2")

    assert camera.read().index == 1
    expected = {
        cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
        cv2.CAP_PROP_FRAME_WIDTH: 1280,
        cv2.CAP_PROP_EXPOSURE: 20,
        cv2.CAP_PROP_GAIN: 30,
        cv2.CAP_PROP_WB_TEMPERATURE: 5500,
        cv2.CAP_PROP_FOCUS: 40,
    }
    assert expected.items() <= webcam.values.items()
    assert camera.warning == ""


def test_what_the_camera_refuses_is_named(webcam):
    webcam.lacks = {cv2.CAP_PROP_FOCUS}
    camera = V4l2Camera(webcam.node, CaptureSettings(width=3840, gain=900, focus=40))
    camera.read()
    assert camera.warning.endswith("does not take 3840x720 (it gives 1920x720), gain, focus")


def test_exposure_follows_the_light_up_to_its_cap(webcam):
    camera = V4l2Camera(webcam.node, CaptureSettings(max_exposure_ms=4))
    webcam.light = 20
    in_sun = [camera.read() for _ in range(60)][-1]
    assert 90 < in_sun.pixels.mean() < 140
    webcam.light = 0.5
    for _ in range(60):
        camera.read()
    assert webcam.values[cv2.CAP_PROP_EXPOSURE] == 40


@pytest.mark.parametrize(("age_ms", "earliest_s", "latest_s"), [(700, 99, 99.31), (1e9, 100, 100)])
def test_the_stamp_is_the_time_of_capture_if_the_driver_is_believable(
    webcam, age_ms, earliest_s, latest_s
):
    webcam.age_ms = age_ms
    frame = V4l2Camera(webcam.node, CaptureSettings(), clock_ns=lambda: 100 * 10**9).read()
    assert earliest_s <= frame.stamp_ns / 1e9 <= latest_s


def test_a_damaged_frame_is_refused_and_the_next_is_read(webcam):
    camera = V4l2Camera(webcam.node, CaptureSettings())
    webcam.damaged = True
    with pytest.raises(BadImageError, match="damaged frame"):
        camera.read()
    webcam.damaged = False
    assert camera.read().index == 1
