"""Noticing that the model does not know this field."""

from collections import deque
from collections.abc import Iterable

from weed_core.common.roles import UNKNOWN
from weed_core.inference.decision_policy import Prediction

_MIN_PLANTS = 5
_ADVICE = (
    "most plants are unknown: give examples from this field to `weedscout teach`, or on fallow "
    "give the crop as none"
)


class UnknownRateMonitor:
    """Over the last `plants`, so that it follows a change of field or model."""

    def __init__(self, plants: int = 100_000) -> None:
        self._is_unknown: deque[bool] = deque(maxlen=plants)
        self._unknown = 0

    def count(self, names: Iterable[Prediction]) -> None:
        for name in names:
            if len(self._is_unknown) == self._is_unknown.maxlen:
                self._unknown -= self._is_unknown[0]
            self._is_unknown.append(name.label == UNKNOWN)
            self._unknown += self._is_unknown[-1]

    def advice(self) -> str:
        plants = len(self._is_unknown)
        return _ADVICE if plants >= _MIN_PLANTS and 2 * self._unknown > plants else ""
