import math
from unittest.mock import Mock

import numpy as np
import pytest

from weed_core.detection.colours import species_colour
from weed_core.mapping.plant import Plant

pytestmark = pytest.mark.ros


def plant(x, label="Cleavers", role="weed"):
    return Plant(0, 0, label, role, 0.9, x, 2.0, 0.05, math.nan, math.nan, 0.02)


class Viewer:
    """Keeps markers by RViz's rules."""

    def __init__(self, scene):
        from visualization_msgs.msg import MarkerArray

        self.arrays = scene.listen(MarkerArray, "weeds/markers")

    @property
    def markers(self):
        shown = {}
        for array in self.arrays:
            assert len({(m.ns, m.id) for m in array.markers}) == len(array.markers)
            for marker in array.markers:
                if marker.action == marker.DELETEALL:
                    shown.clear()
                elif marker.action == marker.DELETE:
                    shown.pop((marker.ns, marker.id), None)
                else:
                    shown[marker.ns, marker.id] = marker
        return list(shown.values())

    @property
    def xs(self):
        return sorted(point.x for marker in self.markers for point in marker.points)


class Scene:
    def __init__(self, graph):
        from std_msgs.msg import Header

        from weed_perception.rviz.display import Display

        self.display = Display(graph.node)
        self._graph, self._header = graph, Header(frame_id="wheels")
        self._publishers = {p.topic: p for p in graph.node.publishers}
        for publisher in self._publishers.values():
            publisher.publish = Mock(wraps=publisher.publish)
        self._inboxes = []

    def listen(self, kind, topic):
        publisher = self._publishers[topic]
        before = publisher.get_subscription_count()
        inbox = self._graph.listen(kind, topic)
        self._inboxes.append((inbox, publisher.publish, publisher.publish.call_count))
        self._graph.wait_until(lambda: publisher.get_subscription_count() > before)
        return inbox

    def publish(self, times=1, density=None):
        """Returns once all that was sent has arrived."""
        for _ in range(times):
            self.display.publish(self._header, density)
            self._graph.wait_until(
                lambda: all(len(got) == sent.call_count - n for got, sent, n in self._inboxes)
            )


@pytest.fixture
def scene(graph):
    return Scene(graph)


def test_each_species_has_a_namespace_a_colour_and_a_name(scene):
    viewer = Viewer(scene)
    for x, label, role in [
        (1, "Gänsefuß", "weed"),
        (2, "Gänsefuß", "weed"),
        (math.nan, "Gänsefuß", "weed"),
        (3, "Gänsefuß", "suspected"),
        (4, "Maize", "crop"),
        (5, "unknown", "unknown"),
    ]:
        scene.display.add(plant(x, label, role))
    scene.publish()
    plants = {m.ns: m for m in viewer.markers if m.points}
    assert {ns: [(p.x, p.y) for p in m.points] for ns, m in plants.items()} == {
        "weed/Gänsefuß": [(1, 2), (2, 2)],
        "suspected/Gänsefuß": [(3, 2)],
        "crop/Maize": [(4, 2)],
        "unknown": [(5, 2)],
    }
    names = {m.text for m in viewer.markers if m.text}
    assert names == {"Gansefu? (2)", "Gansefu?? (1)", "Maize (1)", "unknown (1)"}
    colour = plants["crop/Maize"].color
    expected = (*np.divide(species_colour("Maize", "crop"), 255), 1)
    assert (colour.r, colour.g, colour.b, colour.a) == pytest.approx(expected)
    assert plants["weed/Gänsefuß"].type != plants["suspected/Gänsefuß"].type
    assert {m.header.frame_id for m in viewer.markers} == {"wheels"}


def test_only_changes_are_sent_but_for_a_rare_repeat(scene):
    from weed_perception.rviz.display import REPEAT_EVERY

    viewer = Viewer(scene)
    for x in range(1050):
        scene.display.add(plant(x))
    scene.publish()
    scene.display.add(plant(1050))
    scene.publish(REPEAT_EVERY)
    assert [sum(len(m.points) for m in a.markers) for a in viewer.arrays] == [1050, 51, 1051]
    assert viewer.xs == list(range(1051))


def test_a_large_field_leaves_its_newest_plants_with_bounded_traffic(scene):
    from rclpy.serialization import serialize_message

    viewer = Viewer(scene)
    scene.display.add(plant(-1, "Seen only at the gate"))
    for start in range(0, 120_000, 40_000):
        for x in range(start, start + 40_000):
            scene.display.add(plant(x, f"species {x % 4}"))
        scene.publish()
    scene.publish(15)
    assert viewer.xs == list(range(90_000, 120_000))
    assert len(viewer.markers) == 300 + 4
    assert max(len(serialize_message(array)) for array in viewer.arrays) < 70_000


def test_a_late_viewer_gets_the_picture_and_clear_wipes_it(scene):
    scene.display.add(plant(1))
    scene.publish()
    first = Viewer(scene)
    scene.publish()
    second = Viewer(scene)
    scene.publish()
    assert first.xs == second.xs == [1]
    scene.display.clear()
    scene.display.add(plant(7, "Charlock"))
    scene.publish()
    assert first.xs == second.xs == [7]


def test_nothing_is_built_without_a_subscriber(scene, monkeypatch):
    for builder in ("markers.Marker", "trail.Path", "display.OccupancyGrid"):
        monkeypatch.delattr(f"weed_perception.rviz.{builder}")
    scene.display.add(plant(1))
    scene.display.follow(0, 0, 0)
    scene.publish(density=pytest.fail)


def test_density_tells_unseen_from_clean_from_weedy(scene):
    from nav_msgs.msg import OccupancyGrid

    grids = scene.listen(OccupancyGrid, "weeds/density")
    cells = np.array([[np.nan, 0, 1e-6], [10, 20, 500]])
    scene.publish(3, lambda: (-4, 7.5, 0.5, cells, 20))
    (grid,) = grids
    assert list(grid.data) == [-1, 0, 1, 49, 98, 98]
    info, corner = grid.info, grid.info.origin.position
    assert (info.width, info.height, info.resolution, corner.x, corner.y) == (3, 2, 0.5, -4, 7.5)
    assert (grid.header.frame_id, info.origin.orientation.w) == ("wheels", 1)
    scene.publish(1, lambda: (-3, 7.5, 0.5, cells, 20))
    assert len(grids) == 2


def test_the_path_keeps_a_reversal_and_stays_short(scene):
    from nav_msgs.msg import Path

    paths = scene.listen(Path, "weeds/path")
    for y in [*np.arange(0, 21, 0.02), math.nan, *np.arange(21, 10, -0.02)]:
        scene.display.follow(3, y, math.pi / 2)
    scene.publish(2)
    (path,) = paths
    ys = [stamped.pose.position.y for stamped in path.poses]
    assert (ys[0], max(ys), ys[-1]) == pytest.approx((0, 21, 10), abs=0.2)
    assert len(ys) < 25
    assert path.poses[0].pose.orientation.z == pytest.approx(math.sqrt(0.5))
    for angle in np.arange(0, 2000, 0.1):
        scene.display.follow(5 * math.cos(angle), 5 * math.sin(angle), 0)
    scene.publish()
    assert len(paths[-1].poses) == 500
