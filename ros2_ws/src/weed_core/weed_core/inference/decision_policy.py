"""From the head's guesses to what is reported: a name, a suspicion or unknown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED, assign_roles, find_classes
from weed_core.inference.head import ClassScores
from weed_core.inference.metadata import Metadata

# A lower score is doubtful.
SURE_SCORE = 0.9
# Treating a crop plant costs more than missing a weed.
MAX_CROP_PROBABILITY = 0.15
_MIN_SUSPICION = 0.2
# Of the limit of what is familiar. Farther off, the guess says nothing about the species.
_SUSPICION_REACH = 1.25


class Prediction(NamedTuple):
    label: str
    role: str
    score: float


# No species is claimed, so there is no confidence to report.
UNKNOWN_PREDICTION = Prediction(UNKNOWN, UNKNOWN, 0.0)


class DecisionPolicy:
    """`crops` and `watched` belong to the field, and override the model's roles."""

    def __init__(
        self, metadata: Metadata, crops: Sequence[str] = (), watched: Sequence[str] = ()
    ) -> None:
        labels = metadata.labels
        self._watched = find_classes(labels, watched)
        if both := set(self._watched) & set(find_classes(labels, crops)):
            raise WeedscoutError(f"{labels[min(both)]} cannot be both the crop and watched for")
        roles = assign_roles(labels, crops) if crops else metadata.roles
        self._roles = [WEED if i in self._watched else role for i, role in enumerate(roles)]
        self._is_crop = np.array(self._roles) == CROP
        self._labels, self._limits = labels, metadata.head.max_distance
        self._min_score = metadata.min_score

    def __call__(self, class_scores: ClassScores) -> Iterator[Prediction]:
        for index, probabilities, distance in zip(*class_scores, strict=True):
            role, score = self._roles[index], float(probabilities[index])
            is_named = (
                distance <= self._limits[index]
                and score >= self._min_score[role]
                and (role != WEED or probabilities[self._is_crop].sum() <= MAX_CROP_PROBABILITY)
            )
            if self._watched and distance <= _SUSPICION_REACH * self._limits[index]:
                suspect = max(self._watched, key=probabilities.__getitem__)
                probability = float(probabilities[suspect])
                if probability >= _MIN_SUSPICION and not (is_named and probability >= SURE_SCORE):
                    yield Prediction(self._labels[suspect], SUSPECTED, round(probability, 4))
                    continue
            yield (
                Prediction(self._labels[index], role, round(score, 4))
                if is_named
                else UNKNOWN_PREDICTION
            )
