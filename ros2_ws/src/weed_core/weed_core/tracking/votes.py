"""The name of a plant that has been looked at in several frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weed_core.inference.decision_policy import (
    SURE_SCORE,
    UNKNOWN_PREDICTION,
    DecisionPolicy,
    Prediction,
)
from weed_core.inference.head import ClassScores

_MIN_VOTES, _MAX_VOTES = 2, 4
# A plant is counted once it has shown for this share of the frame's length, so that the count does
# not depend on how often the network looks. A slow or standing picture gets so many looks instead.
_PROVING_TRAVEL, _SLOW_LOOKS, _STANDING_LOOKS = 0.18, 3, 2
_STANDING_TRAVEL = 0.002
# The next frame shows nearly the same picture, and would not overturn a score as high as this.
_CERTAIN_SCORE = 0.95
# A box that has changed so many times in area shows something else than was voted on.
_MAX_GROWTH = 1.6


class Votes:
    def __init__(self, box_area: float, are_from_poor_frame: bool) -> None:
        self.name = UNKNOWN_PREDICTION
        self.are_settled = False
        self.are_enough = False
        self._proof, self._weight = 0.0, 0
        self._box_area, self._are_from_poor_frame = box_area, are_from_poor_frame
        # For each class: the sum of its probabilities, how often it won, and its distances then.
        self._sums: NDArray[np.float64] | None = None

    def hold_for(self, box_area: float, is_cut: bool, is_poor_frame: bool) -> bool:
        """A plant that leaves the frame shrinks, and keeps its name."""
        growth = box_area / self._box_area
        is_same = growth < _MAX_GROWTH and (is_cut or growth > 1 / _MAX_GROWTH)
        return is_same and (is_poor_frame or is_cut or not self._are_from_poor_frame)

    @staticmethod
    def name_all(
        plants: Sequence["Votes"], scores: ClassScores, policy: DecisionPolicy
    ) -> list[Prediction]:
        """Adds a row of `scores` to each, and gives what its votes now say. At once, for speed."""
        rows = np.arange(len(plants))
        sums = np.zeros((len(plants), 3, scores.probabilities.shape[1]))
        sums[:, 0], sums[rows, 1, scores.classes] = scores.probabilities, 1
        sums[rows, 2, scores.classes] = scores.distances
        for votes, its_sums in zip(plants, sums, strict=True):
            if votes._sums is not None:
                its_sums += votes._sums
            votes._sums = its_sums
        means = sums[:, 0] / sums[:, 1].sum(axis=1, keepdims=True)
        winners = means.argmax(axis=1)
        # A distance is to the class that was guessed, so it says nothing of another.
        wins, distances = sums[rows, 1, winners], sums[rows, 2, winners]
        distances = np.where(wins, distances / np.maximum(wins, 1), np.inf)
        return policy(ClassScores(winners, means.astype(np.float32), distances.astype(np.float32)))

    def rename(self, name: Prediction, is_leaving: bool, travel: float) -> None:
        """A vote after a long `travel` stands for those that were left out."""
        self._weight += _MIN_VOTES if travel >= _PROVING_TRAVEL else 1
        is_clear = name.score >= SURE_SCORE or name == self.name == UNKNOWN_PREDICTION
        wanted = _MIN_VOTES if is_clear or is_leaving else _MAX_VOTES
        self.name, self.are_enough = name, self._weight >= wanted or name.score >= _CERTAIN_SCORE

    def note_look(self, is_only_look: bool, travel: float) -> None:
        """What shows in one frame alone may be a speck, however sure its name."""
        most_looks = _STANDING_LOOKS if travel < _STANDING_TRAVEL else _SLOW_LOOKS
        self._proof += max(travel / _PROVING_TRAVEL, 1 / most_looks)
        self.are_enough |= is_only_look
        self.are_settled |= is_only_look or (self.are_enough and self._proof >= 1)
