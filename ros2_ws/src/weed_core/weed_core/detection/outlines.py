"""Which pixels belong to which plant."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Owners = NDArray[np.uint16]
Window = tuple[slice, ...]


def overlap(shape: tuple[int, ...], right: int, down: int) -> tuple[Window, Window]:
    """The part of a grid that stays on it when it moves by so many cells, and where that goes."""

    def window(*steps: int) -> Window:
        spans = zip(steps, shape, strict=True)
        return tuple(slice(max(0, step), max(0, side + min(0, step))) for step, side in spans)

    return window(-down, -right), window(down, right)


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

    def edges(
        self, region: int, left: int, top: int, right: int, bottom: int
    ) -> list[NDArray[Any]]:
        """The outer edge of each of its pieces within these cells, as (corners, 2)."""
        is_its = (self.owner_of_part == region + 1).view(np.uint8)
        inside = is_its.take(self.parts[top:bottom, left:right])
        found = cv2.findContours(
            inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
        )
        return [edge[:, 0] for edge in found[0]]

    def painted(self, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The grid, with 0 on soil and each region's value on it."""
        return np.r_[np.uint8(0), values][self.owner_of_part].take(self.parts)  # type: ignore[no-any-return]

    def shifted(self, right: int, down: int) -> "Outlines":
        """By so many cells. What comes into view is soil."""
        old, new = overlap(self.parts.shape, right, down)
        parts = np.zeros_like(self.parts)
        parts[new] = self.parts[old]
        rows, columns = old
        beside = self.parts[rows, : columns.start], self.parts[rows, columns.stop :]
        strips = self.parts[: rows.start], self.parts[rows.stop :], *beside
        gone = np.concatenate([strip[strip != 0] for strip in strips])
        areas = self.part_areas - np.bincount(gone, minlength=len(self.part_areas))
        return Outlines(parts, self.owner_of_part, areas)

    def renumbered(self, new_regions: NDArray[np.intp]) -> "Outlines":
        """Region i becomes `new_regions[i]`, which several may share. -1 makes it soil."""
        owners = np.r_[0, new_regions + 1].astype(np.uint16)
        return Outlines(self.parts, owners[self.owner_of_part], self.part_areas)
