"""Fitting a recipe's open settings to the photos."""

from dataclasses import replace
from statistics import median

from weed_core.runs.example import Example, read_pictures
from weed_training.architectures import PAPER_NETWORKS, own_size
from weed_training.data.batches import needs_second_view
from weed_training.data.splits import Splits
from weed_training.recipe import DEFAULT_ARCH, Recipe

# More pixels name better where the photos have them, and cost time on the robot as their square.
DEFAULT_SIZES = (128, 160, 192)
_MEASURED_PHOTOS = 50
# What the default network learns from in about a quarter of an hour on two cores.
_PIXELS_IN_A_RUN = 130_000 * 128**2
_MIN_EPOCHS, _MAX_EPOCHS = 10, 100
# A higher rate would wash out what pretrained weights know.
_PRETRAINED_RATE, _UNTRAINED_RATE = 4e-4, 1e-3


def settle(recipe: Recipe, splits: Splits) -> Recipe:
    """With the size, the number of epochs and the learning rate filled in."""
    size = recipe.size or (
        _size_for(splits.train) if recipe.arch == DEFAULT_ARCH else own_size(recipe.arch)
    )
    stay_unlabelled = bool(splits.unlabelled) and not recipe.labeller
    views = 1 + needs_second_view(recipe, stay_unlabelled) + 2 * stay_unlabelled
    epoch_pixels = views * max(len(splits.train), len(splits.unlabelled)) * size**2
    epochs = recipe.epochs or min(max(_PIXELS_IN_A_RUN // epoch_pixels, _MIN_EPOCHS), _MAX_EPOCHS)
    is_pretrained = recipe.start_from or (recipe.pretrained and recipe.arch not in PAPER_NETWORKS)
    rate = recipe.learning_rate or (_PRETRAINED_RATE if is_pretrained else _UNTRAINED_RATE)
    return replace(recipe, size=size, epochs=epochs, learning_rate=rate)


def _size_for(examples: list[Example]) -> int:
    sample = examples[:: max(1, len(examples) // _MEASURED_PHOTOS)]
    # Unreadable photos are reported when all are read.
    sides = [min(picture.shape[:2]) for _, picture in read_pictures(sample, lambda _: None)]
    usual_side = median(sides or [0])
    return max((size for size in DEFAULT_SIZES if size <= usual_side), default=DEFAULT_SIZES[0])
