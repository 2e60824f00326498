"""Which pixels belong to which plant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Owners = NDArray[np.uint16]


@dataclass(frozen=True)
class Outlines:
    """On a grid that covers the picture, and may be coarser. Owner 0 is soil, and i + 1 region i.

    Regions are made of parts, so that joining or renumbering them touches no pixel.
    """

    parts: Owners  # (rows, columns)
    owner_of_part: Owners
    part_areas: NDArray[np.float64]  # in the grid's cells

    @staticmethod
    def of(owners: Owners, regions: int) -> "Outlines":
        areas = np.bincount(owners.ravel(), minlength=regions + 1).astype(float)
        return Outlines(owners, np.arange(regions + 1, dtype=np.uint16), areas)

    @cached_property
    def owners(self) -> Owners:
        return self.owner_of_part.take(self.parts)

    def shares(self, regions: int) -> NDArray[np.float64]:
        """Each region's share of the picture."""
        areas = np.bincount(self.owner_of_part, self.part_areas, regions + 1)
        return np.asarray(areas[1:] / self.parts.size)

    def painted(self, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The grid, with 0 on soil and each region's value on it."""
        return np.r_[np.uint8(0), values][self.owner_of_part].take(self.parts)  # type: ignore[no-any-return]

    def renumbered(self, new_regions: NDArray[np.intp]) -> "Outlines":
        """Region i becomes `new_regions[i]`, which several may share. -1 makes it soil."""
        owners = np.r_[0, new_regions + 1].astype(np.uint16)
        return Outlines(self.parts, owners[self.owner_of_part], self.part_areas)
