"""Training runs that take a second or two."""

import cv2
import numpy as np
import torch

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, soil
from weed_core.imaging.photos import write_photo
from weed_training.data.splits import Selection
from weed_training.processes import Process
from weed_training.recipe import make_recipe
from weed_training.train import Job, run

TINY = {"arch": "test_resnet", "pretrained": False, "size": 32, "batch_size": 8, "int8": False}
TINY |= {"labeller": ""}
TINY_OPTIONS = [part for name, value in TINY.items() for part in ("--set", f"{name}={value}")]


def write_discs(folder):
    """Class folders of discs in two colours, each photo under its own patchy light."""
    random = np.random.default_rng(0)
    for split, count in (("train", 48), ("test", 10)):
        for label, colour in (("Maize", YELLOW_GREEN), ("Fat_Hen", BLUE_GREEN)):
            for i in range(count):
                centre, radius = random.integers(16, 24, 2).tolist(), int(random.integers(9, 15))
                pixels = cv2.circle(soil(40, 40), centre, radius, colour, -1)
                light = cv2.resize(random.uniform(0.7, 1.2, (6, 6)), (40, 40))[..., None]
                path = folder / split / label / f"{i}.png"
                write_photo(path, (pixels * light).astype(np.uint8))
    return folder


def train_tiny(data, out, preset="default", selection=None, **changes):
    recipe = make_recipe(preset, TINY | {"epochs": 2} | changes)
    job = Job(data, out, recipe, selection or Selection(), crops=["Maize"])
    return run(job, Process(torch.device("cpu")))


def checkpoint_of(out):
    (path,) = out.with_suffix(".training").glob("*/checkpoint.pt")
    return torch.load(path)
