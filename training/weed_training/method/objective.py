"""One step's losses, from one pass of the network over all views in the batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from weed_training.data.batches import Batch
from weed_training.method import losses
from weed_training.method.prototypes import DelayedQueue, Prototypes
from weed_training.network import Net
from weed_training.recipe import Recipe

MIN_CONFIDENCE = 0.8
_VIEWS = ("pixels", "second_view", "unlabelled", "unlabelled_second_view")


class Objective(nn.Module):
    """The paper gives pseudo-labels a convolutional head of their own; here they share the
    classifier, so that any architecture can use the method."""

    def __init__(self, net: Net, recipe: Recipe, has_unlabelled: bool) -> None:
        super().__init__()
        self.net = net
        self._recipe = recipe
        self._class_scores = has_unlabelled and recipe.pseudo_labels
        width, classes = net.head.in_features, net.head.out_features
        self.projector = nn.Sequential()
        if recipe.contrast_weight or (self._class_scores and recipe.pseudo_contrast_weight):
            self.projector = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 32))
        checks = self._class_scores and recipe.prototypes
        self.prototypes = Prototypes(classes, width) if checks else None
        self.delayed = DelayedQueue() if checks and recipe.delayed_queue else None

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each term, already weighted."""
        recipe = self._recipe
        unlabelled = {name: batch[name] for name in batch if name.startswith("unlabelled")}
        retried = 0
        if self.delayed is not None:
            retried = self.delayed.release_into(unlabelled, max(1, len(batch["unlabelled"]) // 4))
        views = [name for name in _VIEWS if name in batch]
        pixels = torch.cat([batch[name] for name in views])
        with torch.autocast("cuda", enabled=pixels.is_cuda):
            embedded = self.net.embedder(pixels)
        sizes = [len(batch[name]) for name in views]
        features = dict(zip(views, embedded.float().split(sizes), strict=True))
        logits = {name: self.net.head(rows) for name, rows in features.items()}
        # A mixed picture is two plants: neither a view of one, nor rightly sure of one.
        pure = [name for name in views if not (name == "pixels" and batch["is_mixed"])]

        terms = {
            "supervised": cross_entropy(
                logits["pixels"], batch["targets"], label_smoothing=recipe.label_smoothing
            )
        }
        for view, taught in (("pixels", "taught"), ("unlabelled", "unlabelled_taught")):
            if taught in batch:
                loss = losses.distillation(logits[view], batch[taught])
                terms[taught] = recipe.distillation_weight * loss
        if recipe.contrast_weight:
            terms["contrast"] = recipe.contrast_weight * self._contrast(features, pure)
        if recipe.boundary_weight and pure:
            loss = losses.boundary(torch.cat([logits[name] for name in pure]))
            terms["boundary"] = recipe.boundary_weight * loss
        if self._class_scores:
            class_scores, accepted, contradicted = self._guess(features, logits, batch["classes"])
            if self.delayed is not None:
                self.delayed.add(unlabelled, [row for row in contradicted if row >= retried])
            terms["pseudo_label"] = losses.pseudo_label(
                logits["unlabelled_second_view"], class_scores, accepted
            )
            if recipe.pseudo_contrast_weight:
                terms["pseudo_contrast"] = recipe.pseudo_contrast_weight * losses.pseudo_contrast(
                    self.projector(features["unlabelled"][accepted]),
                    class_scores[accepted],
                    self.projector(features["second_view"]),
                    batch["classes"],
                )
        return terms

    def _contrast(self, features: dict[str, Tensor], pure: list[str]) -> Tensor:
        pairs = [pair for pair in (_VIEWS[:2], _VIEWS[2:]) if pair[0] in pure]
        if not pairs:  # a zero that keeps the projector in the graph
            zero: Tensor = 0 * self.projector(features["second_view"]).sum()
            return zero
        first, second = (torch.cat([features[pair[i]] for pair in pairs]) for i in (0, 1))
        return losses.nt_xent(self.projector(first), self.projector(second))

    @torch.no_grad()
    def _guess(
        self, features: dict[str, Tensor], logits: dict[str, Tensor], classes: Tensor
    ) -> tuple[Tensor, Tensor, list[int]]:
        """The guesses, which are accepted, and the rows that the prototypes contradict."""
        confidences, class_scores = logits["unlabelled"].softmax(dim=1).max(dim=1)
        confident = confidences >= MIN_CONFIDENCE
        if self.prototypes is None:
            return class_scores, confident, []
        accepted = confident & (self.prototypes.nearest(features["unlabelled"]) == class_scores)
        self.prototypes.push(
            torch.cat([features["second_view"], features["unlabelled"][accepted]]),
            torch.cat([classes, class_scores[accepted]]),
        )
        return class_scores, accepted, (confident & ~accepted).nonzero().flatten().tolist()
