"""Asking a model over the stand-ins, and watching its build."""

from pathlib import Path

import numpy as np

PIXELS = np.random.default_rng(0).integers(0, 256, (70, 1, 1, 3), np.uint8)
BATCH = np.tile(PIXELS, (1, 32, 32, 1))
COLOURS = PIXELS.reshape(70, 3)


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def serves(model):
    assert np.allclose(model.network.embed(BATCH), COLOURS)
    return model.backend
