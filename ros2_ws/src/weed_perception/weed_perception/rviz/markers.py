"""The newest plants as RViz markers, in small batches so that a new plant resends few others."""

import itertools
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN
from weed_core.detection.colours import Rgb, species_colour
from weed_core.mapping.plant import Plant

BATCH_PLANTS, KEPT_BATCHES, BATCHES_PER_MESSAGE = 100, 300, 20
_PLANT_M, _TEXT_M, _NAME_HEIGHT_M = 0.06, 0.08, 0.15
_NAME_ID = 0

Species = tuple[str, str]  # label and role


@dataclass
class _Batch:
    species: Species
    places: list[tuple[float, float]] = field(default_factory=list)
    is_sent: bool = False


class PlantMarkers:
    """Holds plain numbers, and builds messages only when asked."""

    def __init__(self) -> None:
        self._batches: dict[int, _Batch] = {}  # by marker id, the longest unchanged first
        self._newest: dict[Species, int] = {}
        self._counts: Counter[Species] = Counter()
        self._colours: dict[tuple[str, bool], Rgb] = {}
        self._ids = itertools.count(_NAME_ID + 1)
        self._shown: set[tuple[Species, int]] = set()

    def add(self, plant: Plant) -> None:
        species = plant.label, plant.role
        number = self._newest.get(species, _NAME_ID)
        if number not in self._batches or len(self._batches[number].places) == BATCH_PLANTS:
            number = self._newest[species] = next(self._ids)
        batch = self._batches[number] = self._batches.pop(number, _Batch(species))
        batch.places.append((plant.x, plant.y))
        batch.is_sent = False
        self._counts[species] += 1
        if len(self._batches) > KEPT_BATCHES:
            del self._batches[next(iter(self._batches))]

    def send_again(self) -> None:
        for batch in self._batches.values():
            batch.is_sent = False

    def changes(self) -> list[Marker]:
        """The newest first; what does not fit comes with later calls."""
        kept = {(batch.species, number) for number, batch in self._batches.items()}
        kept |= {(species, _NAME_ID) for species, n in self._newest.items() if n in self._batches}
        markers = [
            Marker(ns=_namespace(*species), id=number, action=Marker.DELETE)
            for species, number in self._shown - kept
        ]
        self._shown &= kept
        unsent = ((n, batch) for n, batch in reversed(self._batches.items()) if not batch.is_sent)
        for number, batch in itertools.islice(unsent, BATCHES_PER_MESSAGE):
            drawn = [self._plants(number, batch)]
            if number == self._newest[batch.species]:
                drawn.append(self._name(batch))
            self._shown |= {(batch.species, marker.id) for marker in drawn}
            markers += drawn
            batch.is_sent = True
        return markers

    def _plants(self, number: int, batch: _Batch) -> Marker:
        label, role = batch.species
        marker = Marker(ns=_namespace(label, role), id=number, color=self._colour(label, role))
        marker.type = Marker.CUBE_LIST if role == SUSPECTED else Marker.SPHERE_LIST
        marker.scale.x = marker.scale.y = marker.scale.z = _PLANT_M
        marker.pose.position.z = _PLANT_M / 2
        marker.points = [Point(x=float(x), y=float(y)) for x, y in batch.places]
        return marker

    def _name(self, batch: _Batch) -> Marker:
        """The legend: a species' name and count stand over its newest plant."""
        label, role = batch.species
        marker = Marker(ns=_namespace(label, role), id=_NAME_ID, color=self._colour(label, role))
        marker.type = Marker.TEXT_VIEW_FACING
        doubt = "?" if role == SUSPECTED else ""
        marker.text = _in_ascii(f"{label}{doubt} ({self._counts[label, role]})")
        marker.scale.x, marker.scale.z = _TEXT_M / 2, _TEXT_M  # x is the width of a space
        x, y = batch.places[-1]
        marker.pose.position = Point(x=float(x), y=float(y), z=_NAME_HEIGHT_M)
        return marker

    def _colour(self, label: str, role: str) -> ColorRGBA:
        key = label, role == CROP
        if key not in self._colours:
            self._colours[key] = species_colour(label, role, self._colours.values())
        red, green, blue = self._colours[key]
        return ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)


def _in_ascii(text: str) -> str:
    """RViz draws text byte by byte."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).encode("ascii", "replace").decode()


def _namespace(label: str, role: str) -> str:
    return UNKNOWN if role == UNKNOWN else f"{role}/{label}"
