"""However a node dies, the process says so and ends."""

import sys
import threading

import pytest

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("method", "fault", "cause"),
    [
        ("weed_perception.nodes.mapper.MapperNode.values", "raises", "sabotage"),
        ("weed_core.bags.writer.BagWriter.sync", "raises", "sabotage"),
        ("weed_core.hardware.sensors.board.Board.read", "hangs", "the bridge has hung"),
    ],
    ids=["a callback", "a helper thread", "a worker"],
)
def test_the_process_ends_with_the_cause(graph, tmp_path, colour_model, method, fault, cause):
    wrapper = [sys.executable, "-m", "tests.support.sabotage", method, fault]
    small = {"source": "simulated", "width": 160, "height": 120, "fps": 2, "model": colour_model}
    files = {"bag_dir": tmp_path / "bag", "board_port": tmp_path / "board"}
    robot = graph.start(wrapper=wrapper, record=True, **small, **files)
    graph.wait_until(robot.ended)
    assert robot.child.returncode == 1
    assert cause in robot.log.partition("[FATAL]")[2]


def test_a_worker_that_waits_or_has_ended_does_not_hang():
    from weed_perception.runtime.watchdog import HANG_S, Watchdog

    watchdog = Watchdog()
    (ended := threading.Thread(target=watchdog.is_set)).start()
    (waiting := threading.Thread(target=watchdog.wait, daemon=True)).start()
    ended.join()
    for _ in range(3):
        watchdog.is_set()
        assert not watchdog.has_hung_after(HANG_S)
    assert watchdog.has_hung_after(1)
    watchdog.set()
    waiting.join()
