"""A build in a process of its own, which can be ended at once and whose crash harms nothing."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from typing import IO

from weed_core.common.errors import describe
from weed_core.inference.tensorrt.cache import cache_folder
from weed_core.inference.tensorrt.gpu import GpuError


class BuildJob:
    """The process ends when this is dropped, or when ours ends."""

    def __init__(self, content: bytes) -> None:
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._output = tempfile.TemporaryFile()  # noqa: SIM115
            with tempfile.TemporaryFile() as model:
                model.write(content)
                model.seek(0)
                self._process = _start(model, self._output)
        except OSError as error:
            remedy = "set XDG_CACHE_HOME to a folder of yours"
            raise GpuError(f"no engine can be saved ({describe(error)}): {remedy}") from error
        weakref.finalize(self, _end, self._process, self._output)

    def is_done(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> None:
        """Raises GpuError if it failed."""
        with ExitStack() as handlers:
            if not self.is_done() and threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.enter_context(_raising_on(number))
            status = self._process.wait()
        if status < 0:
            raise GpuError(f"the engine's build died of signal {-status}; memory may have run out")
        if status:
            self._output.seek(0)
            lines = self._output.read().decode(errors="replace").splitlines()
            # TensorRT logs the cause, and the last line says which step it stopped.
            causes = [line for line in lines[:-1] if "[E]" in line][-1:]
            raise GpuError(f"the engine's build failed: {'; '.join(lines[-1:] + causes)}")


@contextmanager
def _raising_on(number: int) -> Iterator[None]:
    """A node's own handler only notes the signal, and the wait would go on for minutes."""
    usual = signal.getsignal(number)

    def handle(number: int, frame: FrameType | None) -> None:
        if callable(usual):
            usual(number, frame)
        raise GpuError("the engine's build was interrupted")

    signal.signal(number, handle)
    try:
        yield
    finally:
        signal.signal(number, usual)


def _start(model: IO[bytes], output: IO[bytes]) -> "subprocess.Popen[bytes]":
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    return subprocess.Popen(
        [sys.executable, "-m", "weed_core.engine_build.making", str(os.getpid())],
        stdin=model,
        stdout=output,
        stderr=output,
        cwd=cache_folder(),  # `-m` imports from there
        env=os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": str(cache_folder().parents[1])},
        start_new_session=True,  # Ctrl-C is for us to handle
    )


def _end(process: "subprocess.Popen[bytes]", output: IO[bytes]) -> None:
    process.kill()
    process.wait()
    output.close()
