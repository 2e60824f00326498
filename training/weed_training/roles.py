"""Which classes are the crop."""

from collections.abc import Sequence

from weed_core.errors import WeedscoutError
from weed_core.inference.metadata import CROP, UNKNOWN, WEED
from weed_core.labelled import fold_label

# Treating a crop plant costs more than missing a weed, so a weed needs more evidence.
MIN_SCORE = {CROP: 0.0, WEED: 0.5, UNKNOWN: 0.0}


def assign_roles(labels: Sequence[str], crops: Sequence[str]) -> list[str]:
    """Until some class is known to be the crop, none is called a weed."""
    folded = [fold_label(label) for label in labels]
    if missing := [crop for crop in crops if fold_label(crop) not in folded]:
        raise WeedscoutError(
            f"no class is called {', '.join(missing)}; the classes are {', '.join(labels)}"
        )
    is_crop = [label in (CROP, *map(fold_label, crops)) for label in folded]
    if not any(is_crop):
        return [UNKNOWN] * len(labels)
    return [CROP if crop else WEED for crop in is_crop]
