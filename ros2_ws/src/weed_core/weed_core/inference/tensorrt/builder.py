"""From a float graph to a serialised engine, in the one way that TensorRT 10.3 to 11 share."""

from typing import Any

import onnx

from weed_core.inference.network import INPUT_NAME
from weed_core.inference.prepare import BATCH_SIZE
from weed_core.inference.tensorrt.gpu import GpuError, checked, create, logger

# The tracker asks about a few plants in a frame, and a frame has a few tiles.
_USUAL_BATCH = 4
# A Jetson's GPU shares its memory with the running robot.
_WORKSPACE_BYTES = 1 << 30


def build_plan(tensorrt: Any, model: onnx.ModelProto, size: int) -> bytes:
    """`tensorrt` is the module. The input stays uint8, which it allows where a Cast follows."""
    builder = create(tensorrt, "Builder")
    # The flag's number differs between versions.
    flags = 1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = checked(builder.create_network(flags), "create a network")
    parser = tensorrt.OnnxParser(network, logger(tensorrt))
    if not parser.parse(model.SerializeToString()):
        faults = [parser.get_error(index).desc() for index in range(parser.num_errors)]
        raise GpuError(f"TensorRT cannot read the graph: {'; '.join(faults[:3])}")

    config = checked(builder.create_builder_config(), "configure the builder")
    config.set_memory_pool_limit(tensorrt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    # TF32 would round what is kept in FP32 as coarsely as FP16 does.
    config.clear_flag(tensorrt.BuilderFlag.TF32)
    profile = checked(builder.create_optimization_profile(), "create a profile")
    profile.set_shape(INPUT_NAME, *((n, size, size, 3) for n in (1, _USUAL_BATCH, BATCH_SIZE)))
    checked(config.add_optimization_profile(profile) >= 0, "accept the batch sizes")
    return bytes(checked(builder.build_serialized_network(network, config), "build the engine"))
