"""A field's head, which learns together with the network from every cell of a scene."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate, normalize

from weed_core.detection.cell_classifier import COLOURS, SMOOTHING_CELLS
from weed_core.detection.segmenter import CELL_PX
from weed_core.inference.head import Floats, Head, Indices
from weed_training.segmenter.cutouts import DOUBTFUL, Scene

_TEMPERATURE = 1 / 6
_MIN_AREA_PX = 40
_GROUPS_WEIGHT = 4.0


def cell_labels(scene: Scene, classes: int) -> Floats:
    """For each cell, each class's weight and then the share of vegetation.

    A plant weighs as much as it is wide, since a small weed counts as a large one does.
    """
    areas = np.bincount(scene.plants.ravel(), minlength=len(scene.kinds))
    weights = np.equal.outer(scene.kinds, range(classes)) / areas.clip(_MIN_AREA_PX)[:, None] ** 0.5
    of_plants = np.column_stack([weights, np.arange(len(areas)) > DOUBTFUL]).astype(np.float32)
    pixels = of_plants.take(scene.plants, axis=0)
    size = np.floor_divide(scene.plants.shape[::-1], CELL_PX).tolist()
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.float32)


class ClassLosses(nn.Module):
    """Its shares are smoothed and enlarged as CellClassifier's are on the robot."""

    def __init__(self, start: Head, groups: Indices) -> None:
        """`start` reads the features alone, since a tuned network sees the colours itself."""
        super().__init__()
        self.weights, self.bias = (
            nn.Parameter(torch.tensor(a)) for a in (start.weights, start.bias)
        )
        self._members = torch.tensor(np.equal.outer(groups, np.unique(groups))).float()
        bell = torch.tensor(cv2.getGaussianKernel(5, SMOOTHING_CELLS)).float()
        self._bell = (bell @ bell.T)[None, None]

    def forward(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        truth, filled = labels[..., :-1], labels[:, None, ..., -1]
        filled = interpolate(filled, scale_factor=0.5, mode="area") + 1e-3
        coarse = conv2d(normalize(features.float()), self.weights[..., None, None], self.bias)
        smoothed = self._blurred(coarse * filled) / self._blurred(filled)
        shares = interpolate(smoothed, scale_factor=2.0, mode="bilinear").permute(0, 2, 3, 1)
        truth = truth / (truth.sum() + 1e-6)
        surprise = -(shares @ self._members / _TEMPERATURE).log_softmax(3)
        # The squared distance from a share of 1 for the class and 0 for the others.
        errors = shares.square().sum(3, keepdim=True) - 2 * shares + 1
        return {
            "roles": _GROUPS_WEIGHT * (truth @ self._members * surprise).sum(),
            "classes": (truth * errors).sum(),
        }

    def rows(self) -> tuple[Floats, Floats]:
        """The weights and the bias of a head for the robot."""
        weights, bias = self.weights.detach().numpy(), self.bias.detach().numpy()
        return np.pad(weights, [(0, 0), (0, COLOURS)]), bias

    def _blurred(self, maps: Tensor) -> Tensor:
        bells = self._bell.expand(maps.shape[1], -1, -1, -1)
        return conv2d(maps, bells, padding="same", groups=maps.shape[1])
