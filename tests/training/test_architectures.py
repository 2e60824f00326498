from contextlib import closing

import numpy as np
import onnx
import pytest
import torch

from tests.support.command import weedscout
from tests.support.graph import Graph
from tests.support.pictures import draw_plants
from tests.support.training import checkpoint_of, train_tiny, write_discs
from weed_core.imaging.photos import read_photo
from weed_core.inference.head import logits_of
from weed_core.inference.model import Model
from weed_core.inference.prepare import Preparer
from weed_training.architectures import PAPER_NETWORKS, create_backbone
from weed_training.data.splits import Selection
from weed_training.explain import GradCam
from weed_training.export import finish
from weed_training.export.quantise import is_worth_keeping
from weed_training.network import Embedder, Net
from weed_training.recipe import DEFAULT_ARCH

FEW = Selection(shots=4)


def trained_net(out, arch):
    net = Net(Embedder(arch, Model(out).metadata.input_size, pretrained=False), classes=2).eval()
    weights = checkpoint_of(out)["objective"]
    net.load_state_dict({name.removeprefix("net."): value for name, value in weights.items()})
    return net


def batch_for(model, data):
    pictures = (read_photo(path) for path in sorted((data / "test").rglob("*.png"))[::4])
    return next(Preparer(model.metadata.input_size, model.metadata.enhancement).batches(pictures))


@pytest.fixture(
    scope="module",
    params=[*PAPER_NETWORKS, DEFAULT_ARCH, "mobilenetv2_100", "resnet18", "test_vit"],
)
def trained(request, tmp_path_factory):
    """The architecture, its photos and its model."""
    folder = tmp_path_factory.mktemp("trained")
    data, out = write_discs(folder / "data"), folder / "m.onnx"
    train_tiny(data, out, selection=FEW, arch=request.param, size=0, epochs=1)
    return request.param, data, out


def test_every_architecture_trains_exports_loads_and_agrees(trained):
    arch, data, out = trained
    model = Model(out)
    batch = batch_for(model, data)
    with torch.no_grad():
        expected = trained_net(out, arch)(torch.from_numpy(batch)).numpy()
    logits = logits_of(model.metadata.head, model.network.embed(batch))
    assert np.abs(logits - expected).max() <= 1e-3 * np.abs(expected).max()


@pytest.mark.ros
def test_every_architecture_runs_in_the_node(trained, photos):
    from weed_msgs.msg import DetectionArray

    *_, out = trained
    with closing(Graph()) as graph:
        messages = graph.listen(DetectionArray, "weeds/detections")
        graph.start(source=photos / "2.png", model=out, loop=True, lossless=False)
        assert len(graph.wait_until(lambda: messages)[0].detections) == 2


def test_mobilevit_eca_has_the_papers_shapes():
    backbone, pixels = create_backbone("mobilevit-eca", 256, False), torch.zeros(2, 3, 256, 256)
    assert backbone.stages[0](pixels).shape == (2, 16, 64, 64)
    assert (len(backbone.stages), backbone(pixels).shape) == (5, (2, 384))


def test_the_hybrid_has_the_papers_shapes_and_windows():
    backbone, tokens = create_backbone("hybrid", 224, False), []
    for stage in backbone.late[:3]:
        for layer in stage.transformer[:-1]:
            layer.register_forward_hook(lambda _, inputs, output: tokens.append(output.shape[1:]))
    assert backbone[0](torch.zeros(1, 3, 224, 224)).shape == (1, 128, 28, 28)
    backbone(torch.zeros(2, 3, 224, 224))
    assert tokens == [(196, 64)] * (2 + 3 + 4)


@pytest.mark.parametrize(
    ("speed_up", "loss", "kept"), [(1.5, 0.005, True), (1.5, 0.006, False), (1.0, -0.1, False)]
)
def test_int8_must_be_faster_and_nearly_as_accurate(speed_up, loss, kept):
    assert is_worth_keeping(speed_up, loss) == kept


@pytest.mark.parametrize("is_faster", [True, False])
def test_int8_is_kept_only_if_faster(data, tmp_path, monkeypatch, is_faster):
    monkeypatch.setattr(finish, "speed_up", lambda *_: 2.0 if is_faster else 0.9)
    monkeypatch.setattr("weed_training.export.quantise.MAX_ACCURACY_LOSS", 1.0)
    scores = train_tiny(data, out := tmp_path / "m.onnx", int8=True, epochs=12)
    assert any(node.op_type == "QuantizeLinear" for node in onnx.load(out).graph.node) == is_faster
    assert scores.accuracy >= 0.8
    heat, index = GradCam(Model(out))(read_photo(data / "test" / "Maize" / "0.png"))
    assert (heat.max(), index) == (1, 1)


@pytest.mark.parametrize(
    ("arch", "last_map"), [(DEFAULT_ARCH, "blocks"), ("mobilevit-eca", "head")]
)
def test_grad_cam_agrees_with_autograd(data, tmp_path, arch, last_map):
    train_tiny(data, out := tmp_path / "m.onnx", selection=FEW, arch=arch, size=128, epochs=3)
    net, maps, picture = trained_net(out, arch), [], draw_plants(2)
    getattr(net.embedder.backbone, last_map).register_forward_hook(
        lambda *call: maps.append(call[2])
    )
    logits = net(torch.from_numpy(Preparer(128, "none")(picture))[None])
    expected = []
    for index in (0, 1):
        (gradient,) = torch.autograd.grad(logits[0, index], maps[0], retain_graph=True)
        heat = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1)[0].relu().detach().numpy()
        expected.append(heat / max(heat.max(), 1e-12))
    grad_cam = GradCam(Model(out))
    assert np.max(expected) == 1
    assert np.abs([grad_cam(picture, i)[0] - expected[i] for i in (0, 1)]).max() < 0.05


def test_explain_writes_an_overlay_for_each_photo(photos, tmp_path):
    weedscout("explain", photos, "--out", tmp_path / "out", "--label", "sugar beet")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1.png", "2.png", "3.png"]
