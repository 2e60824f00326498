from typing import Annotated

import typer

from weed_core.config.defaults import ONNXRUNTIME
from weed_tools.cli.console import say
from weed_tools.cli.options import ModelOption


def engine(
    model: ModelOption = "",
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Also where one is cached, or was refused.")
    ] = False,
) -> None:
    """Build the TensorRT engines that a model needs on this GPU, and check them."""
    from weed_core.detection.detector import DetectorSettings
    from weed_core.detection.opening import open_detector
    from weed_core.inference.tensorrt.gpu import find_gpu

    detector, gpu = open_detector(DetectorSettings(model, backend=ONNXRUNTIME)), find_gpu()
    from weed_core.inference.tensorrt.cache import PRECISIONS
    from weed_core.inference.tensorrt.serving import EngineProvider

    for loaded in reversed(detector.models):
        provider = EngineProvider(loaded.path.read_bytes(), loaded.engine_spec, gpu)
        for precision in PRECISIONS if rebuild else ():
            provider.cache.discard(precision)
        provider.obtain(say)
        say(f"{provider.describe()} agrees with {loaded.path.name}.")
        print(provider.cache.path(provider.precision))
