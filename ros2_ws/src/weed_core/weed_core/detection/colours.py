"""A colour for each species, on maps."""

import zlib
from collections.abc import Collection

from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, UNKNOWN

Rgb = tuple[int, int, int]

# As in annotated pictures, blue is kept for crops and grey for unknown plants.
_GREY = (160, 160, 160)
_BLUES = ((80, 190, 255), (30, 100, 220), (0, 225, 225), (20, 40, 140))
_OTHERS = (
    (255, 150, 0),
    (225, 30, 40),
    (255, 230, 25),
    (145, 30, 180),
    (60, 180, 75),
    (240, 50, 230),
    (150, 90, 35),
    (190, 240, 70),
    (128, 0, 30),
    (250, 180, 200),
    (128, 128, 0),
    (0, 100, 50),
    (255, 215, 150),
)
# With this one, no two species of a shipped model share a colour.
_SEED = 298_342


def species_colour(label: str, role: str, taken: Collection[Rgb] = ()) -> Rgb:
    """From the name alone, so it is the same in every run; a suspect has its species' colour.

    Two names can give one colour. Pass those of a map's other species as `taken` to get a free one.
    """
    if role == UNKNOWN:
        return _GREY
    family = _BLUES if role == CROP else _OTHERS
    first = zlib.crc32(fold_label(label).encode(), _SEED) % len(family)
    return next((c for c in family[first:] + family[:first] if c not in taken), family[first])
