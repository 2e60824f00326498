from dataclasses import asdict

import numpy as np
import pytest

from weed_tools.evaluation.masks import compare_masks, score_masks

# Weeds of 400, 400 and 4 pixels, and 1,000 of crop, on 10,000 pixels.
TRUE = np.zeros((100, 100), np.uint8)
TRUE[:20, :20] = TRUE[:20, 30:50] = TRUE[90:92, 90:92] = 1
TRUE[40:50] = 2


def scores(*pairs):
    return asdict(score_masks(compare_masks(marked, true) for marked, true in pairs))


def test_each_score_of_a_partly_right_frame():
    marked = np.zeros_like(TRUE)
    marked[:11, :20] = marked[:10, 30:50] = 1  # just over half of one weed, and half of the other
    marked[40], marked[41:48], marked[48:50] = 1, 2, 3
    marked[60] = 3
    assert scores((marked, TRUE)) == pytest.approx(
        {
            "vegetation_iou": 1420 / 1904,
            "cover": 0.152,
            "true_cover": 0.1804,
            "cover_error": 1520 / 1804 - 1,
            "weeds_hit": 0.5,
            "crop_harmed": 0.1,
            "mean_iou": (8096 / 8580 + 420 / 904 + 0.7) / 3,
        }
    )


def test_frames_are_pooled_and_a_class_that_neither_has_is_left_out():
    fallow, bare = TRUE % 2, np.zeros_like(TRUE)
    pooled = scores((fallow, fallow), (bare, bare))
    assert (pooled["mean_iou"], pooled["weeds_hit"], pooled["crop_harmed"]) == (1, 1, None)
    assert pooled["cover"] == pytest.approx(804 / 20_000)
    assert scores((bare, bare))["vegetation_iou"] is None


def test_masks_with_other_values_score_only_vegetation():
    result = scores((TRUE, TRUE.astype(np.int32) * 0xFF00), (TRUE, TRUE))
    assert (result["vegetation_iou"], result["weeds_hit"], result["mean_iou"]) == (1, None, None)
