import numpy as np
import pytest

from tests.support.models import colour_head, colour_metadata
from weed_core.common.errors import WeedscoutError
from weed_core.inference.decision_policy import DecisionPolicy
from weed_core.inference.head import ClassScores

LIMIT = 140
METADATA = colour_metadata(
    labels=["Maize", "Common_wheat", "Fat_Hen", "Ragwort", "soil"],
    roles=["crop", "crop", "weed", "weed", "unknown"],
    head=colour_head(np.eye(5, 3) + 1),
    min_score={"crop": 0.0, "weed": 0.5, "unknown": 0.0},
)


def answer(probabilities, distance=0.0, **field):
    class_scores = ClassScores(
        np.argmax([probabilities], axis=1), np.float32([probabilities]), np.float32([distance])
    )
    ((label, role, _),) = DecisionPolicy(METADATA, **field)(class_scores)
    return label, role


@pytest.mark.parametrize(
    ("probabilities", "distance", "expected"),
    [
        ([0.4, 0, 0.3, 0.3, 0], 0, ("Maize", "crop")),
        ([0, 0, 0.4, 0.3, 0.3], 0, ("unknown", "unknown")),
        ([0, 0, 0.6, 0.4, 0], 0, ("Fat_Hen", "weed")),
        ([0.15, 0.15, 0.7, 0, 0], 0, ("unknown", "unknown")),
        ([1, 0, 0, 0, 0], LIMIT + 1, ("unknown", "unknown")),
        ([0, 0, 0, 0, 1], 0, ("soil", "unknown")),
    ],
    ids=["crop", "weak weed", "one weed or another", "perhaps the crop", "unfamiliar", "soil"],
)
def test_a_weed_takes_more_evidence_than_the_crop(probabilities, distance, expected):
    assert answer(probabilities, distance) == expected


def test_wheat_is_a_weed_in_maize_and_soil_stays_soil():
    roles = [answer(row, crops=["maize"])[1] for row in np.eye(5).tolist()]
    assert roles == ["crop", "weed", "weed", "weed", "unknown"]


def test_the_runs_crop_is_the_one_that_is_protected():
    assert answer([0.7, 0, 0.3, 0, 0], crops=["fat hen"]) == ("unknown", "unknown")


@pytest.mark.parametrize(
    ("probabilities", "distance", "expected"),
    [
        ([0, 0, 0.05, 0.95, 0], 0, ("Ragwort", "weed")),
        ([0, 0, 0.3, 0.7, 0], 0, ("Ragwort", "suspected")),
        ([0, 0, 0.7, 0.3, 0], 0, ("Ragwort", "suspected")),
        ([0.7, 0, 0, 0.3, 0], 0, ("Ragwort", "suspected")),
        ([0, 0, 0, 1, 0], 1.1 * LIMIT, ("Ragwort", "suspected")),
        ([0, 0, 0, 1, 0], 2 * LIMIT, ("unknown", "unknown")),
        ([0, 0, 0.95, 0.05, 0], 0, ("Fat_Hen", "weed")),
    ],
)
def test_a_doubtful_match_to_a_watched_species_is_never_a_weed(probabilities, distance, expected):
    assert answer(probabilities, distance, watched=["ragwort"]) == expected


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"crops": ["Carrot"]}, "no class is called Carrot"),
        ({"watched": ["Hemlock"]}, "no class is called Hemlock"),
        ({"crops": ["Maize"], "watched": ["maize"]}, "Maize cannot be both"),
    ],
)
def test_a_field_that_the_model_cannot_serve_is_refused(field, cause):
    with pytest.raises(WeedscoutError, match=cause):
        DecisionPolicy(METADATA, **field)
