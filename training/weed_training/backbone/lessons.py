"""Scenes with a teacher's description of each, worked out once and kept on the device."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from weed_tools.cli.console import progress
from weed_training.backbone.scenes import WeightedPhotos, make_scenes, shrunk
from weed_training.method.describer import Describer

SCENES_AT_ONCE = 256
STUDENT_STRIDE = 32


class Lessons(NamedTuple):
    pixels: Tensor  # (n, size, size, 3) uint8, as the robot gives them
    wholes: Tensor  # (n, features)
    parts: Tensor  # (n, features, rows, columns), on the student's last grid


@torch.no_grad()
def prepare_lessons(
    describer: Describer, plants: WeightedPhotos, grounds: WeightedPhotos, count: int, size: int
) -> Lessons:
    def some(count: int) -> Lessons:
        scenes = make_scenes(plants, grounds, count)
        colours, masks = scenes[:, :3], scenes[:, 3:]
        wholes, parts = describer(
            shrunk(colours, describer.size), interpolate(masks, describer.size)
        )
        grid = adaptive_avg_pool2d(parts, size // STUDENT_STRIDE)
        return Lessons(shrunk(colours, size), wholes, grid.half())

    at_once = min(count, SCENES_AT_ONCE)
    rounds = count // at_once
    # Filled in place: joining the pieces would need the memory twice.
    lessons = Lessons(*(t.new_empty(rounds * at_once, *t.shape[1:]) for t in some(at_once)))
    for number in progress(range(rounds), "Asking teacher"):
        for all_rows, rows in zip(lessons, some(at_once), strict=True):
            all_rows[number * at_once : (number + 1) * at_once] = rows
    return lessons
