import numpy as np

from weed_training.method.spreading import spread_labels


def test_unlabelled_photos_correct_what_two_labels_a_class_suggest():
    random = np.random.default_rng(0)
    classes = np.arange(600) % 3
    features = 0.6 * random.standard_normal((3, 64))[classes] + random.standard_normal((600, 64))
    means = (features[:3] + features[3:6]) / 2
    nearest = np.linalg.norm(features[:, None] - means, axis=2).argmin(axis=1)
    spread = spread_labels(np.float32(features), classes[:6]).argmax(axis=1)
    assert (nearest == classes).mean() < 0.95
    assert (spread == classes).mean() > 0.99
