import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import numpy as np
import pytest

from tests.support.pictures import draw_plants, write_video
from weed_core.common.errors import SourceLostError, WeedscoutError
from weed_core.common.mailbox import Mailbox
from weed_core.detection.opening import detect_plants
from weed_core.imaging.frame import Frame
from weed_core.sources.live import hide_secrets
from weed_core.sources.opening import open_source, topic_named
from weed_core.sources.reading import read_frames, read_newest
from weed_core.sources.v4l2_controls import CaptureSettings


def frames_and_faults(name, limit=None):
    faults = []
    frames = read_frames(
        open_source(str(name), CaptureSettings()), faults.append, threading.Event()
    )
    return list(islice(frames, limit)), faults


@pytest.mark.parametrize(("name", "codec"), [("12:30.avi", "MJPG"), ("a.MP4", "mp4v")])
def test_a_video_gives_every_frame_with_its_time(tmp_path, name, codec):
    video = write_video(tmp_path / name, [draw_plants(n) for n in (1, 2, 3)], codec)
    frames, faults = frames_and_faults(video)
    assert [len(detect_plants(frame.pixels)) for frame in frames] == [1, 2, 3]
    assert [frame.stamp_ns / 1e9 for frame in frames] == pytest.approx([0, 0.1, 0.2])
    assert not faults


@pytest.mark.parametrize(("cosine", "sine", "turns"), [(0, 1, -1), (0, -1, 1), (-1, 0, 2)])
def test_a_phones_video_is_turned_upright(tmp_path, cosine, sine, turns):
    video = write_video(tmp_path / "a.mp4", [draw_plants(1)], "mp4v")
    (stored,), _ = frames_and_faults(video)
    content = bytearray(video.read_bytes())
    matrix = [value << 16 for value in (cosine, sine, 0, -sine, cosine)]
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, *matrix)
    video.write_bytes(content)
    (frame,), _ = frames_and_faults(video)
    assert np.array_equal(frame.pixels, np.rot90(stored.pixels, turns))


def test_a_cut_video_gives_what_it_has_and_states_the_loss(tmp_path):
    video = write_video(tmp_path / "a.avi", [draw_plants(1)] * 20)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    frames, (fault,) = frames_and_faults(video)
    assert 8 <= len(frames) <= 10
    assert f"ends after {len(frames)} of its 20 frames" in str(fault)


def test_a_video_goes_on_after_a_damaged_frame(tmp_path):
    video = write_video(tmp_path / "a.avi", [draw_plants(1)] * 20)
    content = bytearray(video.read_bytes())
    start = content.index(b"\xff\xd8", len(content) // 2)
    end = content.index(b"\xff\xd9", start)
    content[start:end] = bytes(end - start)
    video.write_bytes(content)
    frames, (fault,) = frames_and_faults(video)
    assert (len(frames), frames[-1].index) == (19, 19)
    assert "1 damaged frame" in str(fault)


@pytest.fixture
def flaky_stream():
    """An MJPEG camera that hangs up after ten frames, and shows a plant more each time."""

    class Camera(BaseHTTPRequestHandler):
        connections = 0

        def do_GET(self):
            Camera.connections += 1
            jpeg = cv2.imencode(".jpg", draw_plants(Camera.connections))[1].tobytes()
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            self.wfile.write((head + jpeg + b"\r\n") * 10)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://admin:hunter2@127.0.0.1:{server.server_port}/video"
        server.shutdown()


def test_a_stream_that_hangs_up_is_reopened(flaky_stream):
    frames, (fault,) = frames_and_faults(flaky_stream, limit=15)
    assert [len(detect_plants(frame.pixels)) for frame in (frames[0], frames[-1])] == [1, 2]
    assert isinstance(fault, SourceLostError)
    assert "hunter2" not in str(fault) + frames[0].origin


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:p@ss/1@cam/main", "rtsp://***@cam/main"),
        ("http://cam/a?user=me&pwd=secret&x=1", "http://cam/a?user=me&pwd=***&x=1"),
        ("rtspsrc user-pw=secret ! appsink", "rtspsrc user-pw=*** ! appsink"),
    ],
)
def test_logins_are_hidden(text, shown):
    assert hide_secrets(text) == shown


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("topic:image", "image"),
        ("/usb_cam/image_raw", "/usb_cam/image_raw"),
        ("/dev/video0", None),
        ("/tmp/missing_photos", None),
        ("photos", None),
    ],
)
def test_topics_are_told_from_paths(name, topic):
    assert topic_named(name) == topic


@pytest.mark.parametrize("layout", ["BGR", "BGRx", "NV12", "YUY2"])
def test_a_gstreamer_pipeline_plays_or_says_that_opencv_cannot(layout):
    pipeline = f"videotestsrc ! video/x-raw,format={layout},width=64,height=48 ! appsink"
    if cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        assert frames_and_faults(pipeline, limit=1)[0][0].pixels.shape == (48, 64, 3)
    else:
        with pytest.raises(WeedscoutError, match="no GStreamer"):
            frames_and_faults(pipeline)


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted():
    first_taken, burst_sent, stop = (threading.Event() for _ in range(3))

    def camera():
        yield Frame(None, 0, 0)
        first_taken.wait()
        yield from (Frame(None, index, 0) for index in range(1, 6))
        burst_sent.set()
        stop.wait()

    newest = read_newest(camera(), mailbox := Mailbox(), stop)
    assert next(newest).index == 0
    first_taken.set()
    burst_sent.wait()
    assert (next(newest).index, mailbox.dropped) == (5, 4)
    newest.close()
