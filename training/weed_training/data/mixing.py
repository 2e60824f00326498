"""MixUp and CutMix. Each photo is mixed with the one before it in the batch."""

import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats


def mix_up(batch: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """The mixed batch, and the share of each picture that is still its own."""
    own = float(random.beta(0.4, 0.4))
    mixed = np.float32(own) * batch + np.float32(1 - own) * np.roll(batch, 1, axis=0)
    return np.rint(mixed).astype(np.uint8), own


def cut_mix(batch: Pixels, random: np.random.Generator) -> tuple[Pixels, float]:
    """The paper's formula gives the patch's share to the wrong label; here it goes to its own."""
    size = batch.shape[1]
    side = round(size * random.random() ** 0.5)
    top, left = random.integers(0, size - side + 1, 2)
    patch = np.s_[:, top : top + side, left : left + side]
    mixed = batch.copy()
    mixed[patch] = np.roll(batch[patch], 1, axis=0)
    return mixed, 1 - (side / size) ** 2


def mix_targets(targets: Floats, own: float) -> Floats:
    return np.float32(own) * targets + np.float32(1 - own) * np.roll(targets, 1, axis=0)
