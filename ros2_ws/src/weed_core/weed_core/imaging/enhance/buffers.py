"""Arrays that last from frame to frame, so that steady work allocates nothing."""

from collections.abc import Callable, Hashable
from typing import Any

from numpy.typing import NDArray


class Buffers:
    def __init__(self) -> None:
        self._arrays: dict[Hashable, Any] = {}

    def __call__(
        self, name: Hashable, operation: Callable[..., Any], *args: Any, **options: Any
    ) -> NDArray[Any]:
        """Run an OpenCV function into the array called `name`, which it replaces on a misfit."""
        result: NDArray[Any] = operation(*args, dst=self._arrays.get(name), **options)
        self._arrays[name] = result
        return result
