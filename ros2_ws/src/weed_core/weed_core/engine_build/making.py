"""The building process: reads a model on stdin, and leaves its engine in the cache."""

import fcntl
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx

from weed_core.common.errors import WeedscoutError, describe
from weed_core.engine_build.probes import nudged, probe_pictures
from weed_core.imaging.frame import Pixels
from weed_core.inference.dequantise import dequantise, is_quantised
from weed_core.inference.head import Floats
from weed_core.inference.metadata import METADATA_KEY, Metadata, from_json
from weed_core.inference.network import Network
from weed_core.inference.tensorrt.agreement import Trial, disagreement
from weed_core.inference.tensorrt.builder import build_plan
from weed_core.inference.tensorrt.cache import FP16, PRECISIONS, EngineCache, Entry, cache_folder
from weed_core.inference.tensorrt.engine import Engine
from weed_core.inference.tensorrt.fp16 import to_fp16
from weed_core.inference.tensorrt.gpu import GpuError, find_gpu


def make_engine(content: bytes) -> None:
    """Tries each precision until one agrees. One that does not is kept too, as the record of it."""
    cache = EngineCache(content, find_gpu())
    notes = {note.key: note.value for note in onnx.load_from_string(content).metadata_props}
    metadata = from_json(notes[METADATA_KEY])
    failure = None
    with (cache_folder() / "lock").open("a") as lock:
        # One build at a time: a second would spoil the timings by which TensorRT picks kernels.
        fcntl.flock(lock, fcntl.LOCK_EX)
        for precision in PRECISIONS:
            if not (entry := cache.read(precision)):
                try:
                    cache.write(precision, entry := _build(content, metadata, precision))
                except GpuError as error:
                    failure = error
                    continue
            if not disagreement(entry.trial, metadata.head):
                return
    if failure:
        raise failure


def graph_for_tensorrt(content: bytes, pictures: Pixels, precision: str) -> onnx.ModelProto:
    model = onnx.load_from_string(content)
    dequantise(model)
    if precision == FP16:
        to_fp16(model, pictures)
    return model


def hold_trial(content: bytes, pictures: Pixels, by_engine: Floats) -> Trial:
    model = onnx.load_from_string(content)
    by_int8 = by_int8_nudged = by_engine[:0]
    if is_quantised(model):
        by_int8, by_int8_nudged = _embed(model, pictures), _embed(model, nudged(pictures))
        dequantise(model)
    return Trial(by_engine, _embed(model, pictures), by_int8, by_int8_nudged)


def _build(content: bytes, metadata: Metadata, precision: str) -> Entry:
    import tensorrt

    pictures = probe_pictures(metadata)
    graph = graph_for_tensorrt(content, pictures, precision)
    plan = build_plan(tensorrt, graph, metadata.input_size)
    return Entry(plan, hold_trial(content, pictures, Engine(plan, metadata).run(pictures)))


def _embed(model: onnx.ModelProto, pictures: Pixels) -> Floats:
    """One at a time, to spare memory."""
    network = Network(model.SerializeToString(), threads=1)
    return np.concatenate([network.embed(picture[None]) for picture in pictures])


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    # The robot comes first, for the cores and when memory runs out.
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        make_engine(sys.stdin.buffer.read())
    except (WeedscoutError, OSError) as error:
        sys.exit(describe(error))


if __name__ == "__main__":
    main()
