"""Judging and enhancing pictures."""

from collections.abc import Callable

from weed_core.imaging.enhance.msrcr import Msrcr
from weed_core.imaging.enhance.msrecr import Msrecr
from weed_core.imaging.frame import Pixels

# An enhancer reuses its arrays: give each thread its own, and copy a result that must
# outlive the next call.
Enhancer = Callable[[Pixels], Pixels]

ENHANCERS: dict[str, Callable[[], Enhancer]] = {"msrecr": Msrecr, "msrcr": Msrcr}
