from typing import Annotated

import typer

from weed_core.config.defaults import DEFAULT_MODEL
from weed_tools.cli.console import say
from weed_tools.cli.options import ModelOption


def engine(
    model: ModelOption = DEFAULT_MODEL,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Also where one is cached, or was refused.")
    ] = False,
) -> None:
    """Build a model's TensorRT engine for this GPU, and check it against the model."""
    from weed_core.inference.model import Model
    from weed_core.inference.tensorrt.gpu import find_gpu

    loaded, gpu = Model(model), find_gpu()
    from weed_core.inference.tensorrt.cache import PRECISIONS
    from weed_core.inference.tensorrt.serving import EngineProvider

    provider = EngineProvider(loaded.path.read_bytes(), loaded.engine_spec, gpu)
    for precision in PRECISIONS if rebuild else ():
        provider.cache.discard(precision)
    provider.obtain(say)
    say(f"{provider.describe()} agrees with {loaded.path.name}.")
    print(provider.cache.path(provider.precision))
