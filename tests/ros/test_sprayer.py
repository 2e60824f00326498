import shutil

import numpy as np
import pytest
import shapely

from tests.firmware.conftest import FIRMWARE
from weed_core.runs.reading import read_survey
from weed_sim.board import CPYTHON, SimulatedBoard
from weed_sim.truth import GEOMETRY_FILE, TrueGeometry
from weed_tools.evaluation.liquid import shapes_of

pytestmark = pytest.mark.ros

NOZZLES = {"nozzles_left_m": "-0.2, 0, 0.2", "nozzles_forward_m": 0.0, "nozzle_widths_m": 0.2}


def call(graph, service, **request):
    from std_srvs.srv import SetBool, Trigger

    kind = SetBool if request else Trigger
    client = graph.node.create_client(kind, f"sprayer/{service}")
    graph.wait_until(client.service_is_ready)
    answer = client.call_async(kind.Request(**request))
    graph.wait_until(answer.done)
    return answer.result()


def test_killing_the_robot_closes_the_boards_valves(graph, status, tmp_path):
    from sensor_msgs.msg import Temperature

    interpreter = ["micropython"] if shutil.which("micropython") else CPYTHON
    temperatures = graph.listen(Temperature, "sensors/temperature")
    with SimulatedBoard(FIRMWARE, tmp_path / "board", interpreter=interpreter) as board:
        robot = graph.start(
            source="topic:absent", valves="board", valve_port=tmp_path / "board", **NOZZLES
        )
        assert status("/sprayer", lambda said: "disarmed" in said["message"])["armed"] == 0
        graph.wait_until(lambda: temperatures)
        assert "disarmed" in call(graph, "test_nozzles").message
        assert board.switchings == []

        assert call(graph, "arm", data=True).success
        graph.wait_until(lambda: call(graph, "test_nozzles").success)
        graph.wait_until(lambda: board.switchings and board.switchings[-1][1])
        robot.child.kill()
        robot.child.wait()
        killed_ms = board.now_ms
        graph.wait_until(lambda: board.now_ms > killed_ms + 1500)
        closed_ms, pins = board.switchings[-1]
    assert pins == []
    assert closed_ms <= killed_ms + 150


def test_a_replayed_drive_is_sprayed_and_its_run_says_where(
    graph, drive_bag, colour_model, tmp_path
):
    from weed_msgs.msg import ValveSchedule

    schedules = graph.listen(ValveSchedule, "sprayer/valves")
    replay = {"source": drive_bag, "use_sim_time": True, "run_dir": tmp_path / "run"}
    robot = graph.start(model=colour_model, crop="none", valves="topic", **NOZZLES, **replay)
    assert call(graph, "arm", data=True).success
    graph.wait_until(robot.ended)
    assert robot.child.returncode == 0, robot.log
    assert any(schedule.nozzles for schedule in schedules)
    (applied,) = read_survey(tmp_path / "run").spraying
    assert "sprayed" in applied.outcome
    assert len(applied.patches)
    assert 0 < applied.open_s < applied.blanket_s


def test_a_boom_as_wide_as_two_cameras_sprays_the_weeds_of_both(graph, two_camera_bag, tmp_path):
    from weed_msgs.msg import ValveSchedule

    schedules = graph.listen(ValveSchedule, "sprayer/valves")
    boom = {"nozzles_left_m": "0, 0.45, 0.9", "nozzles_forward_m": -0.1, "nozzle_widths_m": 0.45}
    replay = {"source": two_camera_bag, "extra_cameras": "left", "use_sim_time": True}
    robot = graph.start(crop="none", valves="topic", run_dir=tmp_path / "run", **boom, **replay)
    graph.wait_until(lambda: call(graph, "arm", data=True).success)
    graph.wait_until(robot.ended)
    assert robot.child.returncode == 0, robot.log
    assert {nozzle for schedule in schedules for nozzle in schedule.nozzles} == {0, 1, 2}
    (applied,) = read_survey(tmp_path / "run").spraying
    truth = TrueGeometry.read(two_camera_bag / GEOMETRY_FILE)
    plants = shapes_of(truth.weeds + truth.crops)
    x_m, y_m = shapely.get_coordinates(shapely.centroid(plants)).T
    passed = ((x_m > 0.4) & (x_m < 2.9) & (np.abs(y_m - 0.45) < 0.675)).sum()
    assert 0.5 * passed < (applied.outcome == "sprayed").sum() <= 1.1 * passed
