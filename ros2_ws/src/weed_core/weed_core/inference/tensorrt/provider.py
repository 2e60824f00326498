"""A model's engine: the cached one that agrees with it, or else a new one."""

from collections.abc import Callable
from contextlib import suppress

from weed_core.inference.metadata import Metadata
from weed_core.inference.tensorrt.agreement import disagreement
from weed_core.inference.tensorrt.cache import PRECISIONS, EngineCache
from weed_core.inference.tensorrt.engine import Engine, UnreadableEngineError
from weed_core.inference.tensorrt.gpu import Gpu, GpuError
from weed_core.inference.tensorrt.job import BuildJob


class EngineProvider:
    def __init__(self, content: bytes, metadata: Metadata, gpu: Gpu) -> None:
        self._content, self._metadata, self._gpu = content, metadata, gpu
        self.cache = EngineCache(content, gpu)
        self.precision = ""  # of the engine last given

    def describe(self) -> str:
        return f"TensorRT {self._gpu.tensorrt_version} in {self.precision} on {self._gpu.name}"

    def cached(self) -> Engine | None:
        """None where a build may help. Raises GpuError where each precision has been refused."""
        refusals = []
        for precision in PRECISIONS:
            if not (entry := self.cache.read(precision)):
                continue
            if refusal := disagreement(entry.trial, self._metadata.head):
                refusals.append(f"in {precision} {refusal}")
                continue
            try:
                engine = Engine(entry.plan, self._metadata)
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
        return BuildJob(self._content)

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
