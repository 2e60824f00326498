"""Which classes are the crop."""

from collections.abc import Sequence

from weed_core.datasets.example import fold_label
from weed_core.errors import WeedscoutError
from weed_core.inference.metadata import CROP, UNKNOWN, WEED

# Treating a crop plant costs more than missing a weed, so a weed needs more evidence.
MIN_SCORE = {CROP: 0.0, WEED: 0.5, UNKNOWN: 0.0}
# Also WeedCOCO's roles before the colon.
_NO_WEED = ("background", "negative", "negatives", "none", "other", "soil")


def assign_roles(
    labels: Sequence[str], crops: Sequence[str], declared_crops: Sequence[str] = ()
) -> list[str]:
    """Until some class is known to be the crop, only one that says so itself is a weed."""
    folded = [fold_label(label) for label in labels]
    if missing := [crop for crop in crops if fold_label(crop) not in folded]:
        raise WeedscoutError(
            f"no class is called {', '.join(missing)}; the classes are {', '.join(labels)}"
        )
    all_crops = {CROP, *map(fold_label, [*crops, *declared_crops])}
    has_crop = not all_crops.isdisjoint(folded)

    def role(label: str) -> str:
        kind = label.partition(":")[0]
        if label in all_crops:
            return CROP
        return WEED if kind == WEED or (has_crop and kind not in _NO_WEED) else UNKNOWN

    return [role(label) for label in folded]
