"""A small network learns to give the teacher's descriptions."""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from weed_tools.cli.console import progress
from weed_training.backbone.lessons import Lessons
from weed_training.backbone.scenes import relit
from weed_training.network import Embedder
from weed_training.optimiser import make_optimiser, rate_at

_MEASURED_LESSONS = 20_000
_LEARNING_RATE, _WEIGHT_DECAY = 1e-3, 0.02
# 1 would even out all axes, and spend the student on the teacher's noise.
_WHITENING = 0.5


class Student(nn.Module):
    def __init__(self, embedder: Embedder, lessons: Lessons) -> None:
        super().__init__()
        self.embedder = embedder
        self.whole = nn.Linear(embedder.width, lessons.wholes.shape[1])
        self.parts = nn.Conv2d(embedder.backbone.num_features, lessons.parts.shape[1], 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        backbone = self.embedder.backbone
        grid = backbone.forward_features(self.embedder.normalised(pixels))
        return self.whole(backbone.forward_head(grid)), self.parts(grid)


def study(student: Student, lessons: Lessons, steps: int = 5500, batch_size: int = 512) -> None:
    """It sees each scene turned and in other light, so it learns what stays the same."""
    device = lessons.pixels.device
    student.to(device).to(memory_format=torch.channels_last).train()
    optimiser = make_optimiser(student, _WEIGHT_DECAY)
    whole_scale = _Whitener(lessons.wholes[:_MEASURED_LESSONS])
    part_scale = _Whitener(lessons.parts[:_MEASURED_LESSONS, :, 1, 1].float())
    for step in progress(range(steps), "Learning"):
        chosen = torch.randint(len(lessons.pixels), [batch_size], device=device)
        pixels, wholes, parts = (rows[chosen] for rows in lessons)
        colours, parts = (_turned(t, step) for t in (pixels.permute(0, 3, 1, 2) / 255, parts))
        with torch.autocast("cuda", torch.bfloat16, enabled=pixels.is_cuda):
            said, said_parts = student(255 * relit(colours).permute(0, 2, 3, 1))
        loss = mse_loss(said.float(), whole_scale(wholes)) + mse_loss(
            said_parts.float().movedim(1, -1), part_scale(parts.float().movedim(1, -1))
        )
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * rate_at((step + 0.5) / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    student.eval()


def _turned(grids: Tensor, way: int) -> Tensor:
    """One of a square's eight ways to lie."""
    return (grids.flip(3) if way & 4 else grids).rot90(way % 4, (2, 3))


class _Whitener:
    """Evens out the features' spread, so that the fine differences between species count too."""

    def __init__(self, rows: Tensor) -> None:
        self._mean = rows.mean(0)
        variances, axes = torch.linalg.eigh(rows.T.cov())
        self._matrix = axes * (variances + 0.01 * variances.mean()) ** (-_WHITENING / 2) @ axes.T
        self._matrix /= self(rows).std()

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.matmul(rows - self._mean, self._matrix)
