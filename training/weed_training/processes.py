"""This process's place in a run, which `torchrun` may spread over GPUs and machines."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import distributed

from weed_tools.cli.console import say

Value = TypeVar("Value")

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process speaks and writes."""
        return self.rank == 0

    def say(self, message: str) -> None:
        if self.is_main:
            say(message)

    def from_main(self, value: Value) -> Value:
        values = [value]
        if self.count > 1:
            distributed.broadcast_object_list(values)
        return values[0]


@contextmanager
def this_process() -> Iterator[Process]:
    _keep_freed_memory()
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Process(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Process(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _keep_freed_memory() -> None:
    """glibc would return each step's activations to the kernel, at a tenth of the step's time."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)
