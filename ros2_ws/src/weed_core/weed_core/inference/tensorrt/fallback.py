"""The back end `auto`: the engine while there is one that works, and else ONNX Runtime."""

from collections.abc import Callable

from weed_core.imaging.frame import Pixels
from weed_core.inference.backends import Embedder
from weed_core.inference.head import Floats
from weed_core.inference.tensorrt.gpu import GpuError
from weed_core.inference.tensorrt.job import BuildJob
from weed_core.inference.tensorrt.provider import Supply


class Fastest:
    """For one thread at a time. It changes over between batches, on that thread."""

    def __init__(
        self, supply: Supply, on_cpu: Embedder, say: Callable[[str], object], builds: bool
    ) -> None:
        self._supply, self._on_cpu, self._say = supply, on_cpu, say
        self._serving, self.fault = on_cpu, ""
        self._job: BuildJob | None = None
        try:
            if engine := supply.cached():
                self._serving = engine
            elif builds:
                self._job = supply.start_build()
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
                self._serving = self._supply.built_by(job)
                self._say(f"The engine is ready: {self._supply.describe()} serves from now on.")
            return self._serving.embed(batch)
        except GpuError as error:
            self._give_up(error)
        return self._on_cpu.embed(batch)

    def _give_up(self, error: GpuError) -> None:
        self._serving, self.fault = self._on_cpu, f"ONNX Runtime serves, because {error}"
        self._say(self.fault)
