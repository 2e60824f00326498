"""What RViz shows of the map. No message is built for a topic that nobody subscribes to."""

import math
from array import array
from collections.abc import Callable

import numpy as np
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import ArrayLike, NDArray
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from weed_core.mapping.plant import Plant
from weed_perception.rviz.markers import PlantMarkers
from weed_perception.rviz.trail import Trail

# The corner's x and y and a cell's side in metres, cells[y, x], and the value drawn strongest.
Density = tuple[float, float, float, ArrayLike, float]

# RViz forgets what it drew when it is reset or a species is unticked, and tells nobody.
REPEAT_EVERY = 40
# RViz's costmap colours run from blue at 1 to red at 98; 99 and 100 are cyan and purple.
_UNSEEN, _STRONGEST = -1, 98


class _Topic:
    def __init__(self, node: Node, kind: type, name: str, depth: int) -> None:
        self.publisher = node.create_publisher(kind, name, depth)
        self.subscribers = 0
        self._calls = 0

    def wants_everything(self) -> bool:
        """Counts the subscribers anew. True for a new one, and now and then."""
        before, self.subscribers = self.subscribers, self.publisher.get_subscription_count()
        self._calls = 0 if self.subscribers > before else self._calls + 1
        return self._calls % REPEAT_EVERY == 0


class Display:
    """For one thread."""

    def __init__(self, node: Node) -> None:
        # Markers come as changes, so a slow subscriber must not miss one.
        self._markers = _Topic(node, MarkerArray, "weeds/markers", depth=20)
        self._density = _Topic(node, OccupancyGrid, "weeds/density", depth=1)
        self._path = _Topic(node, Path, "weeds/path", depth=1)
        self.clear()

    def clear(self) -> None:
        self._plants, self._trail = PlantMarkers(), Trail()
        self._must_wipe = True  # at the start too: RViz may still show an earlier run
        self._sent_grid: tuple[object, ...] = ()

    def add(self, plant: Plant) -> None:
        if math.isfinite(plant.x + plant.y):  # RViz refuses a whole marker for one NaN
            self._plants.add(plant)

    def follow(self, x: float, y: float, yaw: float) -> None:
        self._trail.follow(x, y, yaw)

    def publish(self, header: Header, density: Callable[[], Density]) -> None:
        self._publish_markers(header.frame_id)
        self._publish_density(header, density)
        self._publish_path(header)

    def _publish_markers(self, frame_id: str) -> None:
        if self._markers.wants_everything() and self._markers.subscribers:
            self._plants.send_again()
        if not self._markers.subscribers:
            self._must_wipe = True
            return
        markers = [Marker(action=Marker.DELETEALL)] if self._must_wipe else []
        markers += self._plants.changes()
        self._must_wipe = False
        for marker in markers:
            # No stamp, which means the latest transform: RViz hides a marker that is ahead of TF.
            marker.header.frame_id = frame_id
        if markers:
            self._markers.publisher.publish(MarkerArray(markers=markers))

    def _publish_density(self, header: Header, density: Callable[[], Density]) -> None:
        if self._density.wants_everything():
            self._sent_grid = ()
        if not self._density.subscribers:
            return
        x_m, y_m, cell_m, cells, full_scale = density()
        shades = _shades(np.asarray(cells), full_scale)
        grid = x_m, y_m, cell_m, shades.shape, shades.tobytes()
        if grid != self._sent_grid:
            self._sent_grid = grid
            message = OccupancyGrid(header=header, data=array("b", grid[-1]))
            message.info.height, message.info.width = shades.shape
            message.info.resolution = float(cell_m)
            message.info.origin.position.x, message.info.origin.position.y = float(x_m), float(y_m)
            self._density.publisher.publish(message)

    def _publish_path(self, header: Header) -> None:
        if (self._path.wants_everything() or not self._trail.is_sent) and self._path.subscribers:
            self._path.publisher.publish(self._trail.message(header))
            self._trail.is_sent = True


def _shades(cells: NDArray[np.float64], full_scale: float) -> NDArray[np.int8]:
    """Rounded up, so that only ground without a weed is 0."""
    shades = np.ceil(np.minimum(cells / (full_scale or 1.0), 1) * _STRONGEST)
    return np.where(np.isnan(cells), _UNSEEN, shades).astype(np.int8)
