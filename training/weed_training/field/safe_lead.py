"""The weeds' lead over the crop from which a tuned network may call a plant a weed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weed_core.common.roles import CROP, WEED
from weed_core.detection.cell_classifier import CellClassifier, groups_of
from weed_core.detection.detections import MASK_VALUES
from weed_core.detection.segmenter import CELL_PX
from weed_core.inference.metadata import Metadata
from weed_tools.evaluation.masks import compare_masks, score_masks
from weed_tools.teaching.cell_fitting import HARMED_SHARE, MIN_LEAD, Numbers, leads_of
from weed_tools.teaching.field_photo import FieldPhoto
from weed_training.field.scenes import Classes, Labelled

Leads = dict[FieldPhoto, Numbers]

_ON_SOIL = -2
_AMPLE = 0.4
# Of what the teacher calls crop, and of its weeds, the shares that may be overruled. It errs too.
_OVERRULED_CROP, _OVERRULED_WEEDS = 0.004, 0.02
_MIN_WEED_PX = 30


def leads_in(photo: FieldPhoto, metadata: Metadata) -> Numbers:
    """For each pixel of the reduced photo."""
    shares = CellClassifier(metadata.head, metadata.roles).shares(photo.cells)
    leads = leads_of(shares, groups_of(metadata.roles)).repeat(CELL_PX, 0).repeat(CELL_PX, 1)
    return np.where(photo.plants > 0, leads, _ON_SOIL)


def lead_from_held_out(
    held_out: Labelled, leads: Leads, roles: Sequence[str]
) -> tuple[float, float | None, float | None]:
    """Also the weeds hit and the crop harmed there."""
    lead = _sparing(HARMED_SHARE, held_out, leads, roles)
    scores = score_masks(
        compare_masks(np.uint8(MASK_VALUES[WEED]) * (leads[photo] >= lead), _mask(classes, roles))
        for photo, classes in held_out.items()
    )
    return lead, scores.weeds_hit, scores.crop_harmed


def lead_from_learnt(labelled: Labelled, leads: Leads, roles: Sequence[str]) -> float:
    """Unseen crop is less sure than this, so the lead is also as high as the weeds allow."""
    of_weeds = [_AMPLE]
    for photo, classes in labelled.items():
        is_weed = (_mask(classes, roles) == MASK_VALUES[WEED]) & (leads[photo] > _ON_SOIL)
        areas = np.bincount(plants := photo.plants[is_weed])
        is_counted = areas >= _MIN_WEED_PX
        of_weeds += list(np.bincount(plants, leads[photo][is_weed])[is_counted] / areas[is_counted])
    allowed = min(float(np.quantile(of_weeds, _OVERRULED_WEEDS)), _AMPLE)
    return max(allowed, _sparing(_OVERRULED_CROP, labelled, leads, roles))


def _sparing(harmed_share: float, labelled: Labelled, leads: Leads, roles: Sequence[str]) -> float:
    of_crop = [leads[p][_mask(c, roles) == MASK_VALUES[CROP]] for p, c in labelled.items()]
    spared = np.quantile(np.concatenate([*of_crop, [MIN_LEAD]]), 1 - harmed_share)
    return max(float(spared), MIN_LEAD)


def _mask(classes: Classes, roles: Sequence[str]) -> NDArray[np.uint8]:
    # BARE and UNDECIDED count from the end.
    return np.array([*(MASK_VALUES[role] for role in roles), 0, 0], np.uint8)[classes]
