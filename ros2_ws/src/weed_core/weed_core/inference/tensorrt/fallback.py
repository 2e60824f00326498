"""The back end `auto`: the engine while there is one that works, and else ONNX Runtime."""

from collections.abc import Callable

from weed_core.imaging.frame import Pixels
from weed_core.inference.backends import Runtime
from weed_core.inference.head import Floats
from weed_core.inference.tensorrt.gpu import GpuError
from weed_core.inference.tensorrt.job import BuildJob
from weed_core.inference.tensorrt.provider import EngineProvider


class FallbackRuntime:
    """For one thread at a time. It changes over between batches, on that thread."""

    def __init__(
        self, provider: EngineProvider, on_cpu: Runtime, say: Callable[[str], object], builds: bool
    ) -> None:
        self._provider, self._on_cpu, self._say = provider, on_cpu, say
        self._serving, self.fault = on_cpu, ""
        self._job: BuildJob | None = None
        try:
            if engine := provider.cached():
                self._serving = engine
            elif builds:
                self._job = provider.start_build()
                say("Building a TensorRT engine in the background; ONNX Runtime serves meanwhile.")
            else:
                say("ONNX Runtime serves. To use the GPU, run `weedscout engine` with this model.")
        except GpuError as error:
            self._give_up(error)

    @property
    def backend(self) -> str:
        return self._serving.backend

    def embed(self, batch: Pixels) -> Floats:
        try:
            if (job := self._job) and job.is_done():
                self._job = None
                self._serving = self._provider.built_by(job)
                self._say(f"The engine is ready: {self._provider.describe()} serves from now on.")
            return self._serving.embed(batch)
        except GpuError as error:
            self._give_up(error)
        return self._on_cpu.embed(batch)

    def _give_up(self, error: GpuError) -> None:
        self._serving, self.fault = self._on_cpu, f"ONNX Runtime serves, because {error}"
        self._say(self.fault)
