"""Giving the robot a new model, and going back. No model is ever deleted."""

import json
import threading
from itertools import count
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.labels import fold_label, split_labels
from weed_tools.page.robot import LiveRobot, ModelChoice
from weed_tools.page.tutor import Tutor


class ModelSwapper:
    def __init__(self, folder: Path, robot: LiveRobot) -> None:
        self._folder, self._robot = folder / "models", robot
        self._file, self._lock = self._folder / "history.json", threading.Lock()
        # From what the robot was launched with to what it runs.
        self._history: list[ModelChoice] = []
        try:
            if self._file.exists():
                self._history = [ModelChoice(**one) for one in json.loads(self._file.read_bytes())]
        except (ValueError, TypeError):
            raise WeedscoutError(f"{self._file} is damaged: delete it") from None

    @property
    def previous(self) -> ModelChoice | None:
        earlier = [choice for choice in self._history if choice != self._robot.choice]
        return earlier[-1] if earlier else None

    def resume(self) -> None:
        """After a restart the page's model returns, unless the robot was launched with another."""
        with self._lock:
            launched, history = self._robot.read_choice(), self._history
            if history and launched == history[0] != history[-1]:
                self._robot.choose(history[-1])
            elif history and launched != history[-1]:
                self._remember([launched])

    def use_new(self, tutor: Tutor) -> list[str]:
        """Gives the watched species that the new model does not know."""
        with self._lock:
            old = self._robot.read_choice()
            paths = (self._folder / f"field-{number}.onnx" for number in count(1))
            path = next(path for path in paths if not path.exists())
            weeds = tutor.save(path)
            watched, known = split_labels(old.watch, weeds), set(map(fold_label, weeds))
            kept = [name for name in watched if fold_label(name) in known]
            self._swap(new := ModelChoice(str(path), "", ", ".join(kept)))
            self._remember([*(choice for choice in self._history if choice != old), old, new])
        return [name for name in watched if name not in kept]

    def go_back(self) -> None:
        with self._lock:
            self._robot.read_choice()
            if not (previous := self.previous):
                raise WeedscoutError("the robot has had no other model")
            self._swap(previous)
            self._remember(self._history[: self._history.index(previous) + 1])

    def _swap(self, choice: ModelChoice) -> None:
        """Nothing is sprayed by a model whose colours nobody has seen on the robot."""
        if self._robot.has_sprayer:
            self._robot.set_armed(False)
        self._robot.choose(choice)

    def _remember(self, history: list[ModelChoice]) -> None:
        self._history = history
        content = json.dumps([choice._asdict() for choice in history], indent=2)
        write_atomically(self._file, content.encode(), durably=True)
