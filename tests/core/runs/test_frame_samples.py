import numpy as np

from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import read_photo
from weed_core.runs.frame_samples import FrameSampler


def test_the_sample_keeps_to_its_budget_and_spans_the_drive(tmp_path):
    sampler = FrameSampler(tmp_path, budget_mb=0.2)
    for index in range(250):
        sampler.offer(Frame(np.full((16, 24, 3), index, np.uint8), index, 0))
    sampler.finish()
    kept = {int(path.stem): path for path in (tmp_path / "frames").iterdir()}
    assert 10 < len(kept) <= 0.2e6 / 4096 and min(kept) < 50 and max(kept) > 200
    assert all(abs(read_photo(path).mean() - index) < 1 for index, path in kept.items())
