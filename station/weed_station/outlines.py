"""An imported run's seen ground and plants, kept so that other runs can be laid over it exactly."""

import io
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.field_map import Indices, Polygons


class Outline(NamedTuple):
    """Positions are longitude and latitude. The columns are of its plants, or its tiles."""

    seen: Polygons
    watched_labels: Texts  # folded
    id: Indices
    kind: Indices
    position: Numbers
    uncertainty_m: Numbers

    def pack(self) -> bytes:
        seen = np.frombuffer(shapely.to_wkb(shapely.multipolygons(self.seen)), np.uint8)
        np.savez(packed := io.BytesIO(), seen, self.watched_labels.astype(str), *self[2:])
        return packed.getvalue()


def unpack_outline(packed: bytes) -> Outline:
    with np.load(io.BytesIO(packed)) as arrays:
        seen, *rest = arrays.values()
    return Outline(shapely.get_parts(shapely.from_wkb(seen.tobytes())), *rest)
