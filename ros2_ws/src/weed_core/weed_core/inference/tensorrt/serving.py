"""Getting a graph's engine, from the cache or from a build, and serving until it is there."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import IO

import onnx

from weed_core.common.errors import describe
from weed_core.inference.engine_spec import EngineSpec
from weed_core.inference.network import Batch, Outputs, Runtime
from weed_core.inference.tensorrt.cache import PRECISIONS, EngineCache, cache_folder
from weed_core.inference.tensorrt.engine import Engine, UnreadableEngineError
from weed_core.inference.tensorrt.gpu import Gpu, GpuError


class BuildJob:
    """A process of its own, whose crash harms nothing. It ends when this is dropped, or we end."""

    def __init__(self, content: bytes, spec: EngineSpec) -> None:
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._output = tempfile.TemporaryFile()  # noqa: SIM115
            with tempfile.TemporaryFile() as order:
                pickle.dump((content, spec), order)
                order.seek(0)
                self._process = _start(order, self._output)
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


class EngineProvider:
    """Gives the cached engine that agrees with its model, or else a new one."""

    def __init__(self, content: bytes, spec: EngineSpec, gpu: Gpu) -> None:
        self._content, self._spec, self._gpu = content, spec, gpu
        self.cache = EngineCache(onnx.load_from_string(content), spec, gpu)
        self.precision = ""  # of the engine last given

    def describe(self) -> str:
        return f"TensorRT {self._gpu.tensorrt_version} in {self.precision} on {self._gpu.name}"

    def cached(self) -> Engine | None:
        """None where a build may help. Raises GpuError where each precision has been refused."""
        refusals = []
        for precision in PRECISIONS:
            if not (entry := self.cache.read(precision)):
                continue
            if refusal := entry.trial.disagreement(self._spec):
                refusals.append(f"in {precision} {refusal}")
                continue
            graph = onnx.load_from_string(self._content).graph
            try:
                engine = Engine(entry.plan, graph, self._spec.largest)
            except UnreadableEngineError:
                with suppress(OSError):
                    self.cache.discard(precision)
                return None
            self.precision = precision
            return engine
        if len(refusals) == len(PRECISIONS):
            raise GpuError(
                f"the engine is refused, as it disagrees with its model ({'; '.join(refusals)}): "
                "use the back end onnxruntime, or try `weedscout engine --rebuild`"
            )
        return None

    def start_build(self) -> BuildJob:
        return BuildJob(self._content, self._spec)

    def built_by(self, job: BuildJob) -> Engine:
        """Waits for it."""
        job.wait()
        if engine := self.cached():
            return engine
        raise GpuError("TensorRT could not load the engine that it has just built")

    def obtain(self, say: Callable[[str], object]) -> Engine:
        if engine := self.cached():
            return engine
        say(f"Building the engine for {self._gpu.name}, once. It can take minutes.")
        return self.built_by(self.start_build())


class FallbackRuntime(Runtime):
    """The back end `auto`: the engine while there is one that works, and else ONNX Runtime.

    For one thread at a time. It changes over between batches, on that thread.
    """

    def __init__(
        self, provider: EngineProvider, on_cpu: Runtime, say: Callable[[str], object], builds: bool
    ) -> None:
        self._provider, self._on_cpu, self._say = provider, on_cpu, say
        self._serve(on_cpu)
        self._job: BuildJob | None = None
        try:
            if engine := provider.cached():
                self._serve(engine)
            elif builds:
                self._job = provider.start_build()
                say("Building a TensorRT engine in the background; ONNX Runtime serves meanwhile.")
            else:
                say("ONNX Runtime serves. To use the GPU, run `weedscout engine` with this model.")
        except GpuError as error:
            self._give_up(error)

    def run(self, batch: Batch) -> Outputs:
        try:
            if (job := self._job) and job.is_done():
                self._job = None
                self._serve(self._provider.built_by(job))
                self._say(f"The engine is ready: {self._provider.describe()} serves from now on.")
            return self._serving.run(batch)
        except GpuError as error:
            self._give_up(error)
        return self._on_cpu.run(batch)

    def _serve(self, runtime: Runtime) -> None:
        self._serving, self.backend = runtime, runtime.backend

    def _give_up(self, error: GpuError) -> None:
        self._serve(self._on_cpu)
        self.fault = f"ONNX Runtime serves, because {error}"
        self._say(self.fault)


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


def _start(order: IO[bytes], output: IO[bytes]) -> "subprocess.Popen[bytes]":
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    return subprocess.Popen(
        [sys.executable, "-m", "weed_core.inference.tensorrt.building", str(os.getpid())],
        stdin=order,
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
