"""How long naming takes on this machine."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np

from weed_core.detection.classifier import Classifier
from weed_core.inference.model import Model


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times_ms = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        work()
        times_ms.append(1000 * (time.perf_counter() - start_s))
    return median(times_ms)


def latency_ms(model: Model) -> float:
    """One plant at a time on one thread, from a crop of the model's size to its name."""
    classifier = Classifier(Model(model.path, threads=1))
    size = model.metadata.input_size
    crop = np.random.default_rng(0).integers(0, 256, (size, size, 3), np.uint8)
    return median_ms(lambda: list(classifier.classify([crop])), repeats=21)
