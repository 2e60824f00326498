"""From class scores to what is reported: a class, a suspicion or unknown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import (
    CROP,
    SUSPECTED,
    UNKNOWN,
    WEED,
    assign_roles,
    find_classes,
    is_fallow,
)
from weed_core.inference.head import ClassScores, Indices
from weed_core.inference.metadata import FRAMES, Metadata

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
# Where no crop grows, a plant is a weed whatever its species.
_ANY_WEED = Prediction(WEED, WEED, 1.0)


class DecisionPolicy:
    """`crops` and `watched` belong to the field, and override the model's roles."""

    def __init__(
        self, metadata: Metadata, crops: Sequence[str] = (), watched: Sequence[str] = ()
    ) -> None:
        labels = metadata.labels
        self._watched = find_classes(labels, watched)
        named_crops = () if is_fallow(crops) else crops
        if both := set(self._watched) & set(find_classes(labels, named_crops)):
            raise WeedscoutError(f"{labels[min(both)]} cannot be both the crop and watched for")
        roles = assign_roles(labels, crops) if crops else metadata.roles
        self.roles = [WEED if i in self._watched else role for i, role in enumerate(roles)]
        self._is_crop, self._is_weed = (np.array(self.roles) == role for role in (CROP, WEED))
        self._labels, self._limits = labels, metadata.head.max_distance
        self._min_scores = np.array([metadata.min_score[role] for role in self.roles])
        # A model that was taught on whole frames has seen the field's crop beside all else.
        self._knows_any_weed = metadata.subject == FRAMES
        self.undecided = _ANY_WEED if is_fallow(crops) else UNKNOWN_PREDICTION

    def __call__(self, class_scores: ClassScores) -> list[Prediction]:
        classes, probabilities, distances = class_scores
        rows = np.arange(len(classes))
        scores, limits = probabilities[rows, classes].astype(float), self._limits[classes]
        endangers_crop = probabilities[:, self._is_crop].sum(axis=1) > MAX_CROP_PROBABILITY
        is_decided = (distances <= limits) & (scores >= self._min_scores[classes])
        is_decided &= ~(self._is_weed[classes] & endangers_crop)
        predictions = [self.undecided] * len(classes)
        if self._knows_any_weed:
            of_weeds = probabilities[:, self._is_weed].sum(axis=1, dtype=float)
            is_weed = ~is_decided & (of_weeds >= 1 - MAX_CROP_PROBABILITY) & (distances <= limits)
            is_weed &= ~endangers_crop  # a YOLO's scores may add up to more than 1
            for row, _, score in _listed(is_weed, classes, of_weeds):
                predictions[row] = Prediction(WEED, WEED, score)
        for row, index, score in _listed(is_decided, classes, scores):
            predictions[row] = Prediction(self._labels[index], self.roles[index], score)
        if self._watched:
            suspects = np.array(self._watched)[probabilities[:, self._watched].argmax(axis=1)]
            suspicion = probabilities[rows, suspects].astype(float)
            is_suspect = (distances <= _SUSPICION_REACH * limits) & (suspicion >= _MIN_SUSPICION)
            is_suspect &= ~(is_decided & (suspicion >= SURE_SCORE))
            for row, index, score in _listed(is_suspect, suspects, suspicion):
                predictions[row] = Prediction(self._labels[index], SUSPECTED, score)
        return predictions


def _listed(
    is_chosen: NDArray[np.bool_], classes: Indices, scores: NDArray[np.float64]
) -> Iterator[tuple[int, int, float]]:
    rows = np.flatnonzero(is_chosen)
    return zip(rows.tolist(), classes[rows].tolist(), scores[rows].round(4).tolist(), strict=True)
