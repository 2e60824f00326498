"""The roles that a plant can have: which classes are the crop, and which are watched for."""

from collections.abc import Iterable, Sequence

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label

UNKNOWN = "unknown"
CROP, WEED = "crop", "weed"
ROLES = (CROP, WEED, UNKNOWN)
# Only a run's watch list gives this role.
SUSPECTED = "suspected"
# The label and the role of bare ground, where cover is measured.
SOIL = "soil"

# As the crop, it says that the field has none.
NO_CROP = "none"

BACKGROUND = "background"
# Also WeedCOCO's roles before the colon.
_NO_PLANT = (
    BACKGROUND,
    "negative",
    "negatives",
    "none",
    "other",
    "soil",
    "litter",
    "straw",
    "stone",
)


def refuse_unknown_class(labels: Iterable[str]) -> None:
    if UNKNOWN in map(fold_label, labels):
        raise WeedscoutError(f"'{UNKNOWN}' is the model's own answer: rename or remove that class")


def is_background(label: str) -> bool:
    return fold_label(label).partition(":")[0] in _NO_PLANT


def is_fallow(crops: Sequence[str]) -> bool:
    return [*map(fold_label, crops)] == [NO_CROP]


def lacks_crop(labels: Sequence[str], roles: Sequence[str]) -> bool:
    """Then some species is neither the crop nor a weed."""
    pairs = zip(labels, roles, strict=True)
    return CROP not in roles and any(r == UNKNOWN and not is_background(x) for x, r in pairs)


def assign_roles(
    labels: Sequence[str],
    crops: Sequence[str],
    declared_crops: Sequence[str] = (),
    may_lack_crop: bool = False,
) -> list[str]:
    """Until some class is known to be the crop, only one that says so itself is a weed."""
    if is_fallow(crops):
        return [UNKNOWN if is_background(label) else WEED for label in labels]
    named = {labels[index] for index in find_classes(labels, crops)}
    all_crops = {CROP, *map(fold_label, [*named, *declared_crops])}
    knows_weeds = may_lack_crop or not all_crops.isdisjoint(map(fold_label, labels))

    def role(label: str) -> str:
        if label in all_crops:
            return CROP
        says_so = label.partition(":")[0] == WEED
        return WEED if says_so or (knows_weeds and not is_background(label)) else UNKNOWN

    return [role(fold_label(label)) for label in labels]


def find_classes(labels: Sequence[str], names: Sequence[str]) -> list[int]:
    index_of = {fold_label(label): index for index, label in enumerate(labels)}
    if missing := [name for name in names if fold_label(name) not in index_of]:
        raise WeedscoutError(
            f"no class is called {', '.join(missing)}; the classes are {', '.join(labels)}"
        )
    return [index_of[fold_label(name)] for name in names]
