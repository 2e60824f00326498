from math import e, exp, log

import numpy as np
import pytest
import torch
from torch import nn, tensor

from weed_training.data.batches import Pool
from weed_training.data.store import PictureStore
from weed_training.method import losses, teacher
from weed_training.method.objective import Objective
from weed_training.method.prototypes import DELAY_STEPS, Prototypes
from weed_training.network import Embedder, Net
from weed_training.recipe import make_recipe

T = 0.07


def test_nt_xent():
    first, second = tensor([[2.0, 0], [0, 1]]), tensor([[3.0, 4], [4, 3]])
    # Cosines: 0.6 between a picture's views; 0 and 0.8, or 0.8 and 0.96, to the others.
    of_first = -log(exp(0.6 / T) / (exp(0.6 / T) + exp(0) + exp(0.8 / T)))
    of_second = -log(exp(0.6 / T) / (exp(0.6 / T) + exp(0.8 / T) + exp(0.96 / T)))
    assert losses.nt_xent(first, second).item() == pytest.approx((of_first + of_second) / 2, 1e-5)


def test_pseudo_contrast():
    labelled, classes = tensor([[3.0, 4], [4, 3], [0, 1]]), tensor([0, 0, 1])
    total = exp(0.6 / T) + exp(0.8 / T) + exp(0)
    expected = -(log(exp(0.6 / T) / total) + log(exp(0.8 / T) / total)) / 2
    loss = losses.pseudo_contrast(tensor([[5.0, 0], [1, 1]]), tensor([0, 2]), labelled, classes)
    assert loss.item() == pytest.approx(expected, 1e-5)


def test_boundary_takes_only_the_doubtful():
    probabilities = tensor([[0.5, 0.5], [0.75, 0.25], [0.99, 0.01]])
    expected = (log(2) - 0.75 * log(0.75) - 0.25 * log(0.25)) / 2
    assert losses.boundary(probabilities.log()).item() == pytest.approx(expected, 1e-5)
    assert losses.boundary(probabilities[2:].log()).item() == 0


def test_pseudo_label():
    logits = tensor([[0.9, 0.1], [0.5, 0.5]]).log()
    loss = losses.pseudo_label(logits, tensor([1, 0]), tensor([True, False]))
    assert loss.item() == pytest.approx(-log(0.1) / 2, 1e-5)


def test_distillation():
    student = e / (e + 1)  # logits of 2 and 0 at temperature 2
    expected = 4 * (0.9 * log(0.9 / student) + 0.1 * log(0.1 / (1 - student)))
    loss = losses.distillation(tensor([[2.0, 0]]), tensor([[0.9, 0.1]]))
    assert loss.item() == pytest.approx(expected, 1e-5)


def test_a_prototype_follows_its_queue_and_the_queue_forgets():
    prototypes = Prototypes(classes=1, width=2)
    prototypes.start_from(tensor([[2.0, 0]]), tensor([0]))
    prototypes.push(tensor([[0.0, 3]]), tensor([0]))
    assert prototypes.centres[0].tolist() == pytest.approx([0.8 + 0.2 * 0.5, 0.2 * 0.5])
    prototypes.push(tensor([[0.0, 1]] * 98), tensor([0] * 98))
    assert prototypes.queues[0, :, 0].sum() == 1
    prototypes.push(tensor([[0.0, 1]]), tensor([0]))
    assert prototypes.queues[0, :, 0].sum() == 0


def test_a_guess_needs_confidence_and_its_prototype_or_waits_for_a_second_chance():
    # The "pictures" are their own features. The first two are the logits; the third is
    # invisible to the classifier, but marks class 1 for the prototypes.
    embedder = nn.Identity()
    embedder.width = 3
    net = Net(embedder, classes=2)
    net.head.load_state_dict({"weight": torch.eye(2, 3), "bias": torch.zeros(2)})
    objective = Objective(net, make_recipe(), has_unlabelled=True)
    labelled, classes = tensor([[1.0, 0, 0], [0, 1, 5]]), tensor([0, 1])
    objective.prototypes.start_from(labelled, classes)

    def guess_loss(rows):
        batch = {"pixels": labelled, "second_view": labelled, "classes": classes}
        batch |= {"targets": torch.eye(2), "is_mixed": tensor(False)}
        batch |= {"unlabelled": tensor(rows), "unlabelled_second_view": torch.zeros(len(rows), 3)}
        return objective(batch)["pseudo_label"].item() * len(rows) / log(2)

    sure, unsure, contradicted = [log(4.1), 0, 0], [log(3.9), 0, 0], [3.0, 0, 9]
    assert guess_loss([sure, unsure, contradicted]) == pytest.approx(1)
    objective.prototypes.start_from(tensor([contradicted, [0, 1, 0]]), classes)
    labelled = tensor([contradicted, [0, 1, 0]])
    later = [guess_loss([unsure]) for _ in range(DELAY_STEPS + 1)]
    assert later == pytest.approx([0] * (DELAY_STEPS - 1) + [1, 0])


def test_a_frozen_backbone_teaches_each_photo_its_own_class(tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "Embedder", lambda arch, size, **_: Embedder(arch, size, False))
    monkeypatch.setattr("weed_training.data.batches._MAX_SAMPLE", 6)
    classes = np.array([0, 1, 1, 0, 1, 0, 0, 0, 1, 1])
    labelled, unlabelled = PictureStore(8, tmp_path), PictureStore(8, tmp_path)
    for store, members in ((labelled, classes), (unlabelled, [1, 0, 0])):
        for index in members:
            store.append(np.full((8, 8, 3), (250 * index, 100, 0), np.uint8))
    pools = Pool(labelled, classes), Pool(unlabelled)
    taught = teacher.teach("test_resnet", ["a", "b"], *pools, torch.device("cpu"))
    assert [pool.taught.argmax(axis=1).tolist() for pool in taught] == [classes.tolist(), [1, 0, 0]]
