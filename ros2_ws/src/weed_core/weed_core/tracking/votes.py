"""The name of a plant that has been looked at in several frames."""

import numpy as np

from weed_core.inference.decision_policy import SURE_SCORE, UNKNOWN_PREDICTION, DecisionPolicy
from weed_core.inference.head import ClassScores

_MIN_LOOKS, _MAX_VOTES = 2, 4
# The next frame shows nearly the same picture, and would not overturn a score as high as this.
_CERTAIN_SCORE = 0.95
# A box that has changed so many times in area shows something else than was voted on.
_MAX_GROWTH = 1.6


class Votes:
    def __init__(self, box_area: float, are_from_poor_frame: bool) -> None:
        self.name = UNKNOWN_PREDICTION
        self.are_settled = False
        self.are_enough = False
        self._looks = 0
        self._box_area, self._are_from_poor_frame = box_area, are_from_poor_frame
        self._class_scores: list[ClassScores] = []

    def hold_for(self, box_area: float, is_cut: bool, is_poor_frame: bool) -> bool:
        """A plant that leaves the frame shrinks, and keeps its name."""
        growth = box_area / self._box_area
        is_same = growth < _MAX_GROWTH and (is_cut or growth > 1 / _MAX_GROWTH)
        return is_same and (is_poor_frame or is_cut or not self._are_from_poor_frame)

    def add(self, scores: ClassScores, policy: DecisionPolicy, is_leaving: bool) -> None:
        """`scores` is for one picture."""
        self._class_scores.append(scores)
        classes, probabilities, distances = map(
            np.concatenate, zip(*self._class_scores, strict=True)
        )
        mean = probabilities.mean(axis=0, keepdims=True)
        winner = mean.argmax(axis=1)
        # A distance is to the class that was guessed, so it says nothing of another.
        agree = classes == winner
        distance = distances[agree].mean(keepdims=True) if agree.any() else np.full(1, np.inf, "f4")
        before, (self.name,) = self.name, policy(ClassScores(winner, mean, distance))
        is_clear = self.name.score >= SURE_SCORE or self.name == before == UNKNOWN_PREDICTION
        wanted = _MIN_LOOKS if is_clear or is_leaving else _MAX_VOTES
        self.are_enough = len(self._class_scores) >= wanted or self.name.score >= _CERTAIN_SCORE

    def note_look(self, is_only_look: bool) -> None:
        """What shows in one frame alone may be a speck, however sure its name."""
        self._looks += 1
        self.are_enough |= is_only_look
        self.are_settled |= is_only_look or (self.are_enough and self._looks >= _MIN_LOOKS)
