import numpy as np
import pytest

from weed_core.inference.head import apply_head
from weed_training.export.calibrate import calibrate

WIDTH = 40


def photos(count, seed):
    """Two species, as they are and in other light, which scatters them more."""
    random, classes = np.random.default_rng(seed), np.arange(count) % 2
    scatter = random.standard_normal((2, count, WIDTH)) * np.reshape([1, 1.4], (2, 1, 1))
    return (scatter + 12 * np.eye(2, WIDTH)[classes]).astype(np.float32), classes


@pytest.mark.parametrize("val", [photos(240, 1), None], ids=["val", "folds"])
def test_known_species_stay_familiar_in_other_light_and_strangers_do_not(val):
    weights, bias = np.eye(2, WIDTH, dtype=np.float32), np.zeros(2, np.float32)
    head = calibrate(weights, bias, photos(400, 0), val, rejected_share=0.005)
    plain, relit = photos(1000, 2)[0]

    def unknown_share(embeddings):
        return np.mean(apply_head(head, embeddings).distances > head.max_distance[0])

    assert unknown_share(plain) < 0.005
    assert unknown_share(relit) < 0.08
    assert unknown_share(plain + 3) > 0.95
    # A stranger excites each species' features a little, and so lies near both.
    between = 6 * np.eye(2, WIDTH).sum(axis=0) + np.random.default_rng(3).normal(
        0, 0.3, plain.shape
    )
    assert unknown_share(between) > 0.95
