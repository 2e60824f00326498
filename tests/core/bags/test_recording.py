import errno
import shutil

import pytest
from rosbags.highlevel import AnyReader

from tests.support.waiting import wait_until
from tests.support.written import read_bag
from weed_core.bags.building import TreeFrames, message, serialized
from weed_core.bags.recording import Recording
from weed_core.bags.writer import BagWriter

SECOND = 10**9


def put(recording, time_ns, text):
    recording.put("note", time_ns, *serialized(message("std_msgs/String", text)))


def test_messages_keep_their_order_and_pace_when_the_clock_jumps_back(tmp_path):
    recording = Recording("/r1", min_free_mb=0)
    folder = recording.start(tmp_path / "bag")
    for time_s, text in ((100, "a"), (105, "b"), (105, "c"), (100, "d"), (102, "e")):
        put(recording, time_s * SECOND, text)
    recording.close()
    assert [note.data for note in read_bag(folder)["/r1/note"]] == list("abcde")
    with AnyReader([folder]) as reader:
        assert [ns // SECOND for _, ns, _ in reader.messages()] == [100, 105, 105, 105, 107]


def test_a_nearly_full_disk_ends_the_recording_with_a_whole_bag(tmp_path, monkeypatch):
    recording = Recording("/", min_free_mb=10)
    put(recording, SECOND, "kept")
    folder = recording.start(tmp_path / "bag")
    wait_until((folder / "bag.mcap").read_bytes)
    low = shutil.disk_usage(folder)._replace(free=9_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: low)
    wait_until(lambda: recording.fault)
    put(recording, 2 * SECOND, "late")
    recording.close()
    assert "to leave 10 MB free" in recording.fault
    assert [note.data for note in read_bag(folder)["/note"]] == ["kept"]


def test_recording_resumes_when_the_disk_has_room_again(tmp_path, monkeypatch):
    recording = Recording("/", min_free_mb=10)
    with monkeypatch.context() as full:
        low = shutil.disk_usage(tmp_path)._replace(free=0)
        full.setattr(shutil, "disk_usage", lambda _: low)
        folder = recording.start(tmp_path / "bag")
        wait_until(lambda: recording.fault)
    wait_until(lambda: not recording.fault)
    put(recording, SECOND, "later")
    recording.close()
    assert [note.data for note in read_bag(folder)["/note"]] == ["later"]


def test_a_failing_disk_is_named(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(BagWriter, "sync", fail)
    recording = Recording("/", min_free_mb=0)
    recording.start(tmp_path / "bag")
    recording.close()
    assert recording.fault == "recording has stopped, and will be tried again: Input/output error"


def test_after_a_write_error_recording_goes_on_in_a_new_bag(tmp_path, monkeypatch):
    errors, sync = [OSError(errno.EIO, "Input/output error")], BagWriter.sync

    def fail_once(writer):
        if errors:
            raise errors.pop()
        sync(writer)

    monkeypatch.setattr(BagWriter, "sync", fail_once)
    monkeypatch.setattr("weed_core.bags.recording._FIRST_RETRY_S", 0.01)
    recording = Recording("/", min_free_mb=0)
    put(recording, SECOND, "before")
    first = recording.start(tmp_path / "bag")
    wait_until(lambda: recording.folder != first and not recording.fault)
    put(recording, 2 * SECOND, "after")
    recording.close()
    notes = [read_bag(tmp_path / name)["/note"] for name in ("bag", "bag-2")]
    assert [[note.data for note in bag] for bag in notes] == [["before"], ["after"]]


def test_what_the_disk_cannot_take_is_dropped_and_counted():
    recording, frame = Recording("/", min_free_mb=0), bytes(10_000_000)
    for _ in range(10):
        recording.put("frames", SECOND, "std_msgs/msg/String", frame)
    assert recording.dropped == 4


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("", "", ""), ("base_link", "camera_link", "camera_optical_frame", "gps_link")),
        (
            ("r1/base", "r1/cam_optical", "gnss"),
            ("r1/base", "r1/cam_link", "r1/cam_optical", "gnss"),
        ),
        (("base", "base", "base"), ("base", "camera_link", "camera_optical_frame", "gps_link")),
    ],
)
def test_frames_take_the_messages_names_unless_they_clash(given, expected):
    frames = TreeFrames.named(*given)
    assert (frames.base, frames.camera, frames.optical, frames.antenna) == expected
