"""The nodes' diagnostics as problems in plain words, each with what to do about it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from weed_core.common.health import Level
from weed_tools.page.robot import NodeReport


class Problem(NamedTuple):
    title: str
    remedy: str
    detail: str  # the node's own words
    is_severe: bool


_RESTART = "If this lasts, switch the robot off and on."
_NEEDED_NODES = ("camera", "classifier", "mapper")
# The first pattern that is in a message, with its title and remedy.
_BY_MESSAGE = (
    (r"\bdark\b", "The picture is too dark", "Switch on the lamp, and take off the lens cap."),
    ("overexposed", "The picture is too bright", "Shade the ground, or lower max_exposure_ms."),
    ("blurred", "The picture is blurred", "Drive more slowly, clean the lens, and focus it."),
    ("hazy", "The picture is hazy", "Wipe the lens, and wait for fog or dust to clear."),
    ("partly covered", "The lens is partly covered", "Wipe it, or mask the robot's parts."),
    ("frozen", "The picture does not change", "Clear the lens, and check the camera's cable."),
    ("too crowded", "Too many plants are in view", "Lower the camera."),
    ("dropping frames", "The computer cannot keep up", "Lower the frame's size or rate."),
    ("disk|No space|cannot save", "The run is not saved whole", "Delete or move old runs."),
    ("unknown", "Most plants are unknown", "Tap some crop plants and weeds under Teach."),
    ("calibration", "The lens is not calibrated", "Run weedscout calibrate, to get a map."),
    ("camera_height_m", "The camera's height is not set", "Measure it, and set it in robot.yaml."),
    ("faster than", "Too fast to spray", "Drive more slowly."),
    ("GNSS", "There is no good position", "Give the antenna open sky, and check its receiver."),
    ("stale|a clock", "The sprayer gets its data too late", "Lower the frame's size or rate."),
    ("odometry", "The robot's movement is not known", "Start the drive's controller."),
    ("photos have no position", "Photos make no map", "Use a camera and drive, to get a map."),
)
_BY_NODE = {
    "camera": ("The camera has a problem", "Check its cable, and its settings in robot.yaml."),
    "bridge": ("The radio or sensor board has a problem", "Check its cable and its antenna."),
    "sprayer": ("The sprayer has stopped", "Check its valves' cable, and its settings."),
}


def problems_in(reports: Mapping[str, NodeReport]) -> list[Problem]:
    """The severe ones first. What only follows from another problem is left out."""
    problems: dict[str, Problem] = {}
    camera = reports.get("camera")
    starved = ("enhancer", "classifier", "mapper") if camera and camera.level >= Level.ERROR else ()
    paused = {node for node, report in reports.items() if report.values.get("paused") == "1"}
    for node in dict.fromkeys([*_NEEDED_NODES, *reports]):
        report = reports.get(node)
        if report and "failed" in report.values:
            problem = Problem(f"The {node} has failed", _RESTART, report.message, True)
        elif not report or report.is_stale:
            problem = Problem(f"The {node} does not answer", _RESTART, "", True)
        elif node in paused and "classifier" not in paused:  # or else the page offers Resume
            remedy = "Activate it from the program that paused it."
            problem = Problem(f"The {node} is paused", remedy, "", False)
        elif report.level == Level.OK or node in starved:
            continue
        else:
            problem = Problem(*_words(node, report), report.message, report.level >= Level.ERROR)
        problems.setdefault(problem.title, problem)
    return sorted(problems.values(), key=lambda problem: not problem.is_severe)


def _words(node: str, report: NodeReport) -> tuple[str, str]:
    if node == "camera" and report.level >= Level.ERROR:
        return "No picture is coming", _BY_NODE[node][1]
    for pattern, title, remedy in () if node == "bridge" else _BY_MESSAGE:
        if re.search(pattern, report.message):
            return title, remedy
    return _BY_NODE.get(node, (f"The {node} has a problem", _RESTART))
