"""The message for a user who installed the robot's packages only."""

from collections.abc import Iterator
from contextlib import contextmanager

from weed_core.errors import WeedscoutError


@contextmanager
def needs_train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise WeedscoutError(
            f"this needs {error.name}: in a weedscout clone, run pip install '.[train]'"
        ) from error
