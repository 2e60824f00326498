import re
import signal

import numpy as np
import pytest

from tests.support.calibration import CALIBRATION_YAML
from tests.support.command import read_run, weedscout
from tests.support.data import CARROT_FRAMES
from tests.support.pictures import draw_plants, write_video
from weed_core.common.topics import stamp_ns_of
from weed_core.imaging.enhance import ENHANCERS
from weed_core.sources.messages import decode_message

pytestmark = pytest.mark.ros
both_modes = pytest.mark.parametrize("composed", [True, False], ids=["composed", "separate"])
ANNOUNCEMENT_INTERVAL_S = 3  # of a program with Fast DDS's defaults


def as_in_a_run(message):
    return [
        {
            "id": d.id,
            "label": d.label,
            "role": d.role,
            "score": d.score,
            "box": [d.x, d.y, d.width, d.height],
            "area_px": d.area,
        }
        for d in message.detections
    ]


def assert_same_as_scan(graph, detections, tmp_path, composed, source, model):
    weedscout("scan", source, "--out", tmp_path / "scan", "--model", model)
    expected = [line["detections"] for line in read_run(tmp_path / "scan")]
    run = tmp_path / "run"
    camera, *others = graph.start_all(composed, source=source, model=model, speed=0, run_dir=run)
    graph.wait_until(lambda: camera.ended() and len(detections) >= len(expected))
    assert [process.interrupt() for process in (camera, *others)] == [0] * (1 + len(others))
    assert all(expected)
    assert [line["detections"] for line in read_run(run)] == expected
    for plant in (plant for frame in expected for plant in frame):
        plant.pop("outline", None)
    assert [as_in_a_run(message) for message in detections] == expected


@both_modes
def test_a_video_at_full_speed_gives_what_scan_gives(
    graph, detections, tmp_path, composed, colour_model
):
    video = write_video(tmp_path / "a.avi", [draw_plants(1 + i % 4) for i in range(40)])
    assert_same_as_scan(graph, detections, tmp_path, composed, video, colour_model)


@pytest.mark.data
@both_modes
def test_real_frames_give_what_scan_gives(graph, detections, tmp_path, composed):
    assert_same_as_scan(graph, detections, tmp_path, composed, CARROT_FRAMES, "seedlings")


def test_one_known_listener_does_not_start_a_recording_before_others_can_announce_themselves(
    graph, detections, photos, colour_model
):
    robot = graph.start(source=photos, model=colour_model, speed=0)
    graph.wait_until(lambda: detections)
    ready_s = float(re.search(r"\[([\d.]+)\] \[camera\]: Reading", robot.log)[1])
    assert stamp_ns_of(detections[0].header) / 1e9 - ready_s > ANNOUNCEMENT_INTERVAL_S


def test_a_recording_plays_without_an_enhancer(graph, detections, photos):
    camera, _ = (graph.start(name, source=photos, speed=0) for name in ("camera", "classifier"))
    graph.wait_until(lambda: camera.ended() and len(detections) == 3)


def test_every_topic_carries_the_frames_header(graph, detections, photos, tmp_path):
    from sensor_msgs.msg import CameraInfo, Image
    from weed_msgs.msg import FrameQuality, OutlineArray

    (tmp_path / "camera.yaml").write_text(CALIBRATION_YAML)
    topics = [
        graph.listen(Image, "camera/image_raw"),
        graph.listen(Image, "camera/image_enhanced"),
        graph.listen(Image, "weeds/image_annotated"),
        graph.listen(CameraInfo, "camera/camera_info"),
        graph.listen(FrameQuality, "camera/quality"),
        graph.listen(OutlineArray, "weeds/outlines"),
        detections,
    ]
    calibration = tmp_path / "camera.yaml"
    given = {"method": "msrcr", "calibration": calibration, "loop": True, "lossless": False}
    graph.start(source=photos / "2.png", **given)

    def one_frame():
        for anchor in detections:
            found = [
                next((m for m in topic if m.header == anchor.header), None) for topic in topics
            ]
            if all(found):
                return found
        return None

    raw, enhanced, annotated, info, quality, outlines, found = graph.wait_until(one_frame)
    assert np.array_equal(decode_message(raw), draw_plants(2))
    assert np.array_equal(decode_message(enhanced), ENHANCERS["msrcr"]()(draw_plants(2)))
    box = found.detections[0]
    outline = outlines.outlines[0]
    assert (outline.id, min(outline.x)) == (box.id, pytest.approx(box.x, abs=3))
    assert (decode_message(annotated) != draw_plants(2))[outline.y, outline.x].any(axis=1).all()
    assert list(found.cover.labels) == ["soil", "unknown"]
    covered_px = sum(plant.area for plant in found.detections)
    assert found.cover.shares[1] == pytest.approx(covered_px / (640 * 480), rel=0.1)
    assert (info.k[0], info.width, raw.header.frame_id) == (500.5, 640, "camera_optical_frame")
    assert not (quality.shadowed or quality.overexposed or quality.blurred)


def test_a_calibration_for_another_size_is_not_used(graph, status, tmp_path):
    from sensor_msgs.msg import CameraInfo

    (tmp_path / "camera.yaml").write_text(CALIBRATION_YAML)
    infos = graph.listen(CameraInfo, "camera/camera_info")
    graph.start("camera", source="simulated", calibration=tmp_path / "camera.yaml")
    status("/camera", lambda s: "calibration is for 640x480" in s["message"])
    assert graph.wait_until(lambda: infos)[0].k[0] == 0


def test_a_namespace_moves_the_topics_and_keeps_the_parameter_file(graph, photos, tmp_path):
    from weed_msgs.msg import DetectionArray

    text = f"/**/camera:\n  ros__parameters:\n    source: {photos}\n    loop: true\n"
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    messages = graph.listen(DetectionArray, "/left/weeds/detections")
    graph.start(ros_arguments=["-r", "__ns:=/left", "--params-file", tmp_path / "mine.yaml"])
    graph.wait_until(lambda: len(messages) >= 4)
    assert [len(message.detections) for message in messages[:4]] == [1, 2, 3, 1]


@both_modes
def test_ctrl_c_ends_everything_cleanly(graph, detections, composed):
    processes = graph.start_all(composed, source="simulated", width=640, height=480)
    graph.wait_until(lambda: detections)
    for process in processes:
        assert process.interrupt() == 0
        assert "Traceback" not in process.log


def test_a_flood_of_interrupts_ends_the_robot_too(graph, detections):
    robot = graph.start(source="simulated", width=640, height=480)
    graph.wait_until(lambda: detections)
    for _ in range(3000):
        robot.child.send_signal(signal.SIGINT)
    assert robot.child.wait(20) == 0


def test_a_slow_classifier_drops_frames_and_says_so(graph, status):
    graph.start(source="simulated", fps=240, threads=1)
    report = status("/classifier", lambda s: s["rate_hz"] > 0 and "dropping frames" in s["message"])
    assert report["dropped"] > 0
    assert report["delay_ms"] > 0


def test_a_bad_photo_is_named_and_the_run_goes_on(graph, detections, photos):
    (photos / "2.png").write_text("not a photo")
    robot = graph.start(source=photos, speed=0)
    graph.wait_until(lambda: robot.ended() and len(detections) == 2)
    assert [len(message.detections) for message in detections] == [1, 3]
    assert robot.log.count("2.png") == 1


def test_a_missing_camera_is_one_message_and_never_a_simulation(graph, status, detections):
    robot = graph.start(source="/dev/video63")
    report = status("/camera", lambda s: s["level"] == 2)
    status("/classifier", lambda s: s["level"] == 2)
    assert report["message"] == "camera /dev/video63 is not connected"
    assert robot.log.count("[WARN]") == robot.log.count("not connected") == 1
    assert not detections
    assert robot.interrupt() == 0


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": __file__}, "is not an ONNX file"),
        ({"source": "nowhere"}, "nowhere does not exist"),
        ({"source": "/dev/video63", "wait_for_source": False}, "is not connected"),
        ({"source": "topic:no good"}, "is not a topic name"),
        ({"calibration": "nowhere.yaml"}, "cannot use the calibration nowhere.yaml"),
        ({"fps": 1000}, "fps must be from 1.0 to 240.0"),
        ({"mjpeg": "maybe"}, "mjpeg must be true or false"),
        ({"method": "sharpen"}, "method must be one of msrecr, msrcr"),
        ({"max_exposure": 2}, "did you mean max_exposure_ms?"),
    ],
)
def test_a_wrong_start_fails_with_one_message(graph, parameters, cause):
    robot = graph.start(**parameters)
    assert robot.child.wait(60) == 1
    (message,) = (line for line in robot.log.splitlines() if "[FATAL]" in line)
    assert cause in message
    assert "Traceback" not in robot.log
