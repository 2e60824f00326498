"""Training runs that take a second or two."""

import torch

from weed_training.data.splits import Selection
from weed_training.processes import Process
from weed_training.recipe import make_recipe
from weed_training.train import Job, run

TINY = {"arch": "test_resnet", "pretrained": False, "size": 32, "batch_size": 8, "int8": False}
TINY |= {"labeller": ""}
TINY_OPTIONS = [part for name, value in TINY.items() for part in ("--set", f"{name}={value}")]


def train_tiny(data, out, preset="default", selection=None, **changes):
    recipe = make_recipe(preset, TINY | {"epochs": 2} | changes)
    job = Job(data, out, recipe, selection or Selection(), crops=["Maize"])
    return run(job, Process(torch.device("cpu")))


def checkpoint_of(out):
    (path,) = out.with_suffix(".training").glob("*/checkpoint.pt")
    return torch.load(path)
