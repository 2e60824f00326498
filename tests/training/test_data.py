from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.support.pictures import draw_plants
from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import assign_roles
from weed_core.imaging.drawn_field import CROP, draw_plant
from weed_core.imaging.photos import write_photo
from weed_core.imaging.resize import resize
from weed_core.inference.prepare import Preparer
from weed_core.runs.example import Box, Dataset, Example
from weed_tools.datasets.reading import read_dataset
from weed_tools.teaching.augment import AUGMENTATIONS
from weed_training.data.batches import Batches, Pool, Pools
from weed_training.data.splits import Selection, Splits, make_splits
from weed_training.data.store import PictureStore
from weed_training.recipe import make_recipe
from weed_training.settle import settle

# Twelve days, each with three maize photos and one poppy.
BY_DAY = Dataset(
    [
        Example(Path(f"202601{day:02}-{i}.jpg"), "Poppy" if i == 3 else "Maize")
        for day in range(12)
        for i in range(4)
    ]
)


def counts(examples):
    return Counter(example.label for example in examples)


def test_folds_are_stratified_cover_everything_once_and_ignore_the_seed():
    folds = [make_splits(BY_DAY, Selection(folds=3, fold=i), seed=i).val for i in range(3)]
    assert [counts(val) for val in folds] == [{"Maize": 12, "Poppy": 4}] * 3
    assert sorted(example for val in folds for example in val) == sorted(BY_DAY.examples)


def test_a_group_stays_in_one_split():
    splits = make_splits(BY_DAY, Selection(group_by=r"^\d{8}"), seed=0)
    train_days, val_days = ({e.path.name[:8] for e in part} for part in (splits.train, splits.val))
    assert (len(train_days), len(val_days), train_days & val_days) == (9, 3, set())


def test_boxes_of_one_photo_stay_in_one_split():
    boxes = [
        Example(Path(f"{photo}.jpg"), label, box=Box(x, 0, 1, 1, True))
        for photo in range(8)
        for x, label in enumerate("aab")
    ]
    splits = make_splits(Dataset(boxes), Selection(), seed=0)
    assert not {e.path for e in splits.train} & {e.path for e in splits.val}


def test_without_val_a_quarter_of_train_is_held_out_and_test_stays_out(data):
    splits = make_splits(read_dataset(data), Selection(unlabelled=data), seed=0)
    assert (len(splits.train), len(splits.val)) == (72, 24)
    assert {e.path for e in splits.unlabelled} == {e.path for e in splits.train}
    assert all(data / "train" in example.path.parents for example in splits.train + splits.val)


def test_shots_use_no_further_label_and_follow_the_seed():
    first, again, other = (make_splits(BY_DAY, Selection(shots=5), seed) for seed in (0, 0, 1))
    assert (counts(first.train), first.val) == ({"Maize": 5, "Poppy": 5}, [])
    assert first.train == again.train != other.train


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        (Selection(shots=20), "Poppy has 12"),
        (Selection(group_by="2026"), "Maize, Poppy needs two"),
        (Selection(group_by="plot"), "does not match the name of 20260100-0.jpg"),
        (Selection(folds=3, fold=3), "from 0 to 2"),
    ],
)
def test_an_impossible_selection_says_why(selection, cause):
    with pytest.raises(WeedscoutError, match=cause):
        make_splits(BY_DAY, selection, seed=0)


def epoch_of(folder, classes, rank=0, processes=1, pictures=None, **changes):
    """By default each picture is one grey level: 200 times its class, plus its index."""
    store = PictureStore(len(pictures[0]) if pictures else 32, folder)
    for i, index in enumerate(classes):
        store.append(pictures[i] if pictures else np.full((32, 32, 3), 200 * index + i, np.uint8))
    plain = {"size": 32, "batch_size": 4, "augmentation": "none", "enhancement": "none"}
    recipe = make_recipe(changes=plain | {"mixup": 0, "cutmix": 0, "balance": 0} | changes)
    nothing = Pool(PictureStore(32, folder))
    pools = Pools(Pool(store, np.array(classes)), nothing, nothing)
    batches = Batches(pools, recipe, rank, processes)
    return [batches[step] for step in range(batches.per_epoch)]


def test_processes_share_an_epoch_without_overlap(tmp_path):
    batches = [batch for rank in (0, 1) for batch in epoch_of(tmp_path, [0] * 16, rank, 2)]
    assert sorted(int(picture[0, 0, 0]) for b in batches for picture in b["pixels"]) == [*range(16)]


@pytest.mark.parametrize(("balance", "rare"), [(0, 4), (0.5, 10), (1, 20)])
def test_balance_shows_a_rare_class_more_often(tmp_path, balance, rare):
    batches = epoch_of(tmp_path, [1] * 4 + [0] * 36, balance=balance)
    assert abs(sum(int(batch["classes"].sum()) for batch in batches) - rare) <= 2


@pytest.mark.parametrize("kind", ["mixup", "cutmix"])
def test_a_mixed_label_follows_the_share_of_its_pixels(tmp_path, kind):
    pictures = [np.full((32, 32, 3), 200 * (i % 2), np.uint8) for i in range(40)]
    batches = epoch_of(tmp_path, [0, 1] * 20, pictures=pictures, **{kind: 1})
    shares = np.concatenate([batch["pixels"].float().mean((1, 2, 3)) / 200 for batch in batches])
    targets = np.concatenate([batch["targets"][:, 1] for batch in batches])
    assert targets == pytest.approx(shares, abs=0.005)
    assert ((targets > 0.1) & (targets < 0.9)).any()


@pytest.mark.parametrize("enhancement", ["msrecr", "msrcr"])
def test_training_sees_what_the_robot_would(tmp_path, enhancement):
    picture = resize(draw_plants(3), 32, 32)
    (batch,) = epoch_of(tmp_path, [0] * 4, pictures=[picture] * 4, enhancement=enhancement)
    assert np.array_equal(batch["pixels"][0], Preparer(32, enhancement)(picture))


@pytest.mark.parametrize(("other_soil", "least", "most"), [(0, 0, 0), (0.5, 8, 24), (1, 32, 32)])
def test_a_share_of_the_plants_is_shown_on_other_soil(tmp_path, other_soil, least, most):
    photo = np.full((160, 160, 3), (150, 110, 110), np.uint8)  # no other soil is bluish
    draw_plant(photo, (80, 80), 45, CROP, np.random.default_rng(0))
    changes = {"augmentation": "field", "other_soil": other_soil}
    batches = epoch_of(tmp_path, [0] * 32, pictures=[photo] * 32, **changes)
    views = np.concatenate([batch["pixels"] for batch in batches]).astype(int)
    blue, green, red = np.moveaxis(views, 3, 0)
    assert least <= ((blue > 1.15 * red).mean(axis=(1, 2)) < 0.3).sum() <= most
    assert (green > 1.05 * np.maximum(blue, red)).any(axis=(1, 2)).mean() > 0.9


@pytest.mark.parametrize("name", sorted(set(AUGMENTATIONS) - {"none"}))
def test_an_augmentation_varies_the_picture_and_keeps_the_plant(name):
    picture, random = draw_plants(1)[40:160, 30:150], np.random.default_rng(0)
    views = [AUGMENTATIONS[name](picture, 64, random) for _ in range(20)]
    assert len({view.tobytes() for view in views}) == 20
    assert all(view.shape == (64, 64, 3) and view[32, 32].argmax() == 1 for view in views)


@pytest.mark.parametrize(
    ("labels", "crops", "roles"),
    [
        (["Sugar_beet", "Charlock", "Negative"], ["sugar beet"], ["crop", "weed", "unknown"]),
        (["crop", "weed"], [], ["crop", "weed"]),
        (["Sugar_beet", "Charlock"], [], ["unknown", "unknown"]),
        (["weed: lolium", "none: soil"], [], ["weed", "unknown"]),
    ],
)
def test_nothing_is_taken_for_a_weed_until_something_is_the_crop(labels, crops, roles):
    assert assign_roles(labels, crops) == roles


def test_a_crop_that_is_no_class_is_refused():
    with pytest.raises(WeedscoutError, match="no class is called Wheat"):
        assign_roles(["Maize", "Charlock"], ["Wheat"])


@pytest.mark.parametrize(("side", "size"), [(40, 128), (170, 160), (500, 192)])
def test_the_default_size_follows_the_photos(tmp_path, side, size):
    write_photo(tmp_path / "a.png", np.zeros((side, side + 50, 3), np.uint8))
    splits = Splits(["a"], [Example(tmp_path / "a.png", "a")], [])
    assert settle(make_recipe(), splits).size == size
    assert settle(make_recipe(changes={"arch": "hybrid"}), splits).size == 224
