"""The few-shot paper's check on pseudo-labels (section 2.3.3)."""

from collections import deque

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

QUEUE_LENGTH = 100
UPDATE_RATE = 0.2
DELAY_STEPS = 20
_MAX_DELAYED = 128


class Prototypes(nn.Module):
    """A FIFO queue of features for each class, and a prototype that follows it.

    The paper defines a prototype both as its queue's mean (equation 7) and as a moving average
    (equation 8). Here it is the moving average of that mean.
    """

    queues: Tensor
    pushed: Tensor
    centres: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("queues", torch.zeros(classes, QUEUE_LENGTH, width))
        self.register_buffer("pushed", torch.zeros(classes, dtype=torch.long))
        self.register_buffer("centres", torch.zeros(classes, width))

    def start_from(self, features: Tensor, classes: Tensor) -> None:
        """Each queue starts with the mean of its class's labelled photos."""
        for index in range(len(self.centres)):
            self.centres[index] = self.queues[index, 0] = normalize(
                features[classes == index]
            ).mean(0)
        self.pushed.fill_(1)

    def nearest(self, features: Tensor) -> Tensor:
        return (features @ normalize(self.centres).T).argmax(dim=1)

    def push(self, features: Tensor, classes: Tensor) -> None:
        for index in classes.unique().tolist():
            rows = normalize(features[classes == index])[-QUEUE_LENGTH:]
            slots = (
                self.pushed[index] + torch.arange(len(rows), device=rows.device)
            ) % QUEUE_LENGTH
            self.queues[index, slots] = rows
            self.pushed[index] += len(rows)
            mean = self.queues[index].sum(dim=0) / self.pushed[index].clamp(max=QUEUE_LENGTH)
            self.centres[index].lerp_(mean, UPDATE_RATE)


class DelayedQueue(nn.Module):
    """Photos whose confident guess the prototypes contradicted, to be judged again later.

    The paper does not say when; here it is after DELAY_STEPS, and once.
    """

    def __init__(self) -> None:
        super().__init__()
        self._step = 0
        self._waiting: deque[tuple[int, dict[str, Tensor]]] = deque(maxlen=_MAX_DELAYED)

    def add(self, photos: dict[str, Tensor], rows: list[int]) -> None:
        for row in rows:
            entry = {name: values[row].clone() for name, values in photos.items()}
            self._waiting.append((self._step + DELAY_STEPS, entry))

    def release_into(self, photos: dict[str, Tensor], most: int) -> int:
        """Call once a step. Puts those that are due in the first rows, and returns how many."""
        self._step += 1
        released = 0
        while released < most and self._waiting and self._waiting[0][0] <= self._step:
            for name, value in self._waiting.popleft()[1].items():
                photos[name][released] = value
            released += 1
        return released

    def get_extra_state(self) -> tuple[int, list[tuple[int, dict[str, Tensor]]]]:
        return self._step, list(self._waiting)

    def set_extra_state(self, state: tuple[int, list[tuple[int, dict[str, Tensor]]]]) -> None:
        self._step, self._waiting = state[0], deque(state[1], maxlen=_MAX_DELAYED)
