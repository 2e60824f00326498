"""python -m tests.support.sabotage METHOD FAULT PROGRAM…: the method raises, dawdles or hangs."""

import runpy
import sys
import threading
from unittest.mock import patch

from weed_perception.runtime import watchdog


def raises(*_, **__):
    raise ZeroDivisionError("sabotage")


def dawdles(*_, **__):
    threading.Event().wait(0.1)


def hangs(*_, **__):
    threading.Event().wait()


if __name__ == "__main__":
    _, method, fault, *sys.argv = sys.argv
    if fault == "hangs":
        watchdog.HANG_S = 2.0
    with patch(method, globals()[fault]):
        runpy.run_path(sys.argv[0], run_name="__main__")
