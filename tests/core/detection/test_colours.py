import pytest

from weed_core.detection.colours import species_colour
from weed_core.inference.model import Model


def test_a_colour_is_the_same_in_every_run_and_for_every_spelling():
    assert species_colour("Fat_Hen", "weed") == (255, 150, 0)
    assert species_colour("fat hen", "suspected") == (255, 150, 0)


@pytest.mark.parametrize("name", ["seedlings", "rangeland"])
def test_no_two_species_of_a_shipped_model_share_a_colour(name):
    metadata = Model(name).metadata
    colours = set(map(species_colour, metadata.labels, metadata.roles))
    assert len(colours) == len(metadata.labels)


def test_a_dozen_weeds_on_one_map_differ_and_only_crops_are_blue():
    taken = []
    for number in range(12):
        taken.append(species_colour(f"species {number}", "weed", taken))
    assert len(set(taken)) == 12
    crops = [species_colour(f"species {number}", "crop") for number in range(12)]
    assert all(blue >= green > red for red, green, blue in crops)
    assert not any(blue >= green >= red for red, green, blue in taken)
    assert len(set(species_colour("unknown", "unknown"))) == 1
