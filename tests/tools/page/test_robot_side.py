import os
import time

import pytest

from weed_core.common.errors import WeedscoutError
from weed_tools.page.galleries import RobotGallery, key_of
from weed_tools.page.remedies import problems_in
from weed_tools.page.robot import LiveFeed, LiveRobot, ModelChoice, NodeReport
from weed_tools.page.robot_routes import ArmingLock
from weed_tools.page.swapping import ModelSwapper
from weed_tools.page.tap_book import TapBook
from weed_tools.teaching.taps import Tap, read_taps

LAUNCHED = ModelChoice("old.onnx", "Maize", "Ragwort, Dock")


class Parameters(LiveRobot):
    """tests/ros/test_page.py has the real robot."""

    has_sprayer, start_new_run, set_paused = True, None, None

    def __init__(self, choice=LAUNCHED):
        super().__init__()
        self.choice, self.is_armed = choice, False

    def set_armed(self, is_armed):
        self.is_armed = is_armed

    def read_choice(self):
        return self.choice

    def choose(self, choice):
        self.choice = choice


class KnowsDock:
    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        path.touch()
        return ["dock"]


def test_models_are_kept_and_outlast_a_restart(tmp_path):
    def restarted(choice):
        (swapper := ModelSwapper(tmp_path, robot := Parameters(choice))).resume()
        return robot, swapper

    robot, swapper = restarted(LAUNCHED)
    robot.is_armed = True
    assert [swapper.use_new(KnowsDock()) for _ in range(2)] == [["Ragwort"], []]
    assert not robot.is_armed

    robot, swapper = restarted(LAUNCHED)
    assert robot.choice == (str(tmp_path / "models" / "field-2.onnx"), "", "Dock")
    swapper.go_back()
    assert robot.choice.model.endswith("field-1.onnx")
    swapper.go_back()
    assert (robot.choice, swapper.previous) == (LAUNCHED, None)
    swapper.use_new(KnowsDock())
    assert len([*tmp_path.glob("models/*.onnx")]) == 3

    other = ModelChoice("other.onnx", "", "")
    assert restarted(other)[0].choice == other


def test_a_late_request_does_not_arm():
    lock = ArmingLock(robot := Parameters())
    held_up = lock.ticket()
    lock.disarm()
    for ticket in ("", held_up):
        with pytest.raises(WeedscoutError, match="too late"):
            lock.arm(ticket)
    assert not robot.is_armed
    lock.arm(lock.ticket())
    assert robot.is_armed


def test_a_slow_phone_gets_the_newest_picture():
    feed = LiveFeed()
    assert not feed.is_wanted
    for stamp_ns in range(3):
        feed.put(b"jpeg", stamp_ns)
    picture = feed.next(0, timeout_s=0)
    assert picture.stamp_ns == 2 and feed.is_wanted
    assert feed.next(picture.arrival_ns, timeout_s=0) is None


def test_a_tapped_frame_outlasts_its_run_and_its_field(tmp_path):
    (frames := tmp_path / "run" / "frames").mkdir(parents=True)
    (frame := frames / "000007.jpg").write_bytes(b"jpeg")
    os.utime(frame, (0, 0))
    gallery = RobotGallery(book := TapBook(tmp_path / "field"), lambda: [frames.parent])
    (listed,) = gallery.listed()
    book.add(Tap(gallery.hold(gallery.find(key_of(listed))), 1, 2, "weed"))
    assert gallery.listed() == [listed]
    frame.unlink()
    book.move_to(tmp_path, gallery.folder)
    assert (book.taps(), gallery.listed()) == ([], [])
    assert [tap.path.read_bytes() for tap in read_taps(tmp_path / "taps.csv")] == [b"jpeg"]


@pytest.mark.parametrize(
    ("changed", "titles"),
    [
        ({}, []),
        ({"classifier": (0, "paused"), "mapper": (0, "paused")}, []),
        ({"mapper": (1, "frames are dark, so no ground is mapped")}, ["The picture is too dark"]),
        ({"camera": (0, "paused")}, ["The camera is paused"]),
        ({"mapper": (0, "running", 9)}, ["The mapper does not answer"]),
        (
            {"camera": (2, "no frame from /dev/video0"), "classifier": (2, "no frames")},
            ["No picture is coming"],
        ),
        (
            {"bridge": (1, "/dev/ttyACM0 is gone"), "sprayer": (2, "the valves are closed: x")},
            ["The sprayer has stopped", "The radio or sensor board has a problem"],
        ),
    ],
)
def test_problems_are_in_plain_words(changed, titles):
    def report(level=0, message="running", age_s=0):
        values = {"paused": str(int(message == "paused"))}
        return NodeReport(level, message, values, time.monotonic() - age_s)

    nodes = dict.fromkeys(("camera", "classifier", "mapper"), ()) | changed
    problems = problems_in({node: report(*given) for node, given in nodes.items()})
    assert [problem.title for problem in problems] == titles
    assert all(problem.remedy for problem in problems)
