"""The graph that a trained net becomes, float or INT8, and its calibrated head."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from weed_core.detection.classifier import embed
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Head, apply_head
from weed_core.inference.network import Network
from weed_core.inference.prepare import Preparer
from weed_tools.cli.console import say
from weed_tools.teaching.augment import AUGMENTATIONS
from weed_training.data.batches import Pool, sample_of
from weed_training.export.calibrate import Embedded, calibrate
from weed_training.export.graph import export_graph
from weed_training.export.quantise import MIN_SPEED_UP, is_worth_keeping, quantise, speed_up
from weed_training.network import Net
from weed_training.recipe import Recipe

_RANGE_PHOTOS = 128
_BATCH_SIZE = 8
_OTHER_LIGHT = replace(
    AUGMENTATIONS["field"], brightness=(0.6, 1.7), blurred_share=0.3, shaded_share=0.4
)


def finish(net: Net, train: Pool, val: Pool, recipe: Recipe) -> tuple[bytes, Head]:
    prepare = Preparer(recipe.size, recipe.enhancement)
    weights, bias = net.head.weight.detach().numpy(), net.head.bias.detach().numpy()

    def some_batches() -> Iterator[Pixels]:
        indices = np.random.default_rng(0).permutation(len(train.pictures))[:_RANGE_PHOTOS]
        return prepare.batches((train.pictures[i] for i in indices), _BATCH_SIZE)

    def embedded(network: Network, pool: Pool) -> Embedded:
        assert pool.classes is not None
        sample, random = sample_of(pool.classes), np.random.default_rng(0)
        # Without the second view, a shadow or a little blur would make every plant unknown.
        views = [
            (pool.pictures[i] for i in sample),
            (_OTHER_LIGHT(pool.pictures[i], recipe.size, random) for i in sample),
        ]
        rows = [np.concatenate(list(embed(network, prepare, view))) for view in views]
        return np.stack(rows), pool.classes[sample]

    def head_of(network: Network, checked: Embedded | None) -> Head:
        return calibrate(weights, bias, embedded(network, train), checked, recipe.rejected_share)

    def head_and_accuracy(graph: bytes) -> tuple[Head, float]:
        network = Network(graph)
        checked = embedded(network, val)
        head = head_of(network, checked)
        classes, _, distances = apply_head(head, checked[0][0])
        return head, float(np.mean((classes == checked[1]) & (distances <= head.max_distance[0])))

    batch = next(some_batches())
    graph = export_graph(net.embedder, torch.from_numpy(batch))
    if not len(val.pictures):  # nothing could show what INT8 costs
        return graph, head_of(Network(graph), None)
    head, accuracy = head_and_accuracy(graph)
    if not recipe.int8:
        return graph, head

    quantised = quantise(graph, some_batches())
    gain = speed_up(graph, quantised, batch)
    if gain < MIN_SPEED_UP:
        say(f"Keeping float32: INT8 runs at {gain:.2f} times its speed here.")
        return graph, head
    int8_head, int8_accuracy = head_and_accuracy(quantised)
    keep = is_worth_keeping(gain, accuracy - int8_accuracy)
    say(
        f"Keeping {'INT8' if keep else 'float32'}: INT8 is {gain:.2f} times as fast, and "
        f"validation accuracy goes from {accuracy:.1%} to {int8_accuracy:.1%}."
    )
    return (quantised, int8_head) if keep else (graph, head)
