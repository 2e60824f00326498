"""The losses besides cross-entropy. Equation numbers are the few-shot paper's.

Where no sample qualifies, each is a zero that still depends on its input, as distributed
training requires.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, normalize

TEMPERATURE = 0.07
# The paper says "close to log K".
BOUNDARY_ENTROPY_SHARE = 0.5
DISTILLATION_TEMPERATURE = 2.0


def nt_xent(first: Tensor, second: Tensor) -> Tensor:
    """Equation 10, as a mean over both views of each picture."""
    both = normalize(torch.cat([first, second]))
    is_self = torch.eye(len(both), dtype=torch.bool, device=both.device)
    similarities = (both @ both.T / TEMPERATURE).masked_fill(is_self, -math.inf)
    other_view = torch.arange(len(both), device=both.device).roll(len(first))
    return cross_entropy(similarities, other_view)


def pseudo_contrast(
    guessed: Tensor, class_scores: Tensor, labelled: Tensor, classes: Tensor
) -> Tensor:
    """Equation 9, as a mean over the matching pairs. Its sum over k is read as all labelled."""
    log_shares = (normalize(guessed) @ normalize(labelled).T / TEMPERATURE).log_softmax(dim=1)
    return _mean(-log_shares[class_scores[:, None] == classes])


def boundary(logits: Tensor) -> Tensor:
    """Equation 12: the mean entropy of the samples whose entropy is high."""
    entropies = -(logits.softmax(dim=1) * logits.log_softmax(dim=1)).sum(dim=1)
    return _mean(entropies[entropies > BOUNDARY_ENTROPY_SHARE * math.log(logits.shape[1])])


def pseudo_label(logits: Tensor, class_scores: Tensor, accepted: Tensor) -> Tensor:
    """Divided by all samples, so that a few early guesses weigh little."""
    return (cross_entropy(logits, class_scores, reduction="none") * accepted).mean()


def distillation(logits: Tensor, taught: Tensor) -> Tensor:
    """Hinton's, with `taught` already softened by the same temperature."""
    log_probabilities = (logits / DISTILLATION_TEMPERATURE).log_softmax(dim=1)
    return DISTILLATION_TEMPERATURE**2 * kl_div(log_probabilities, taught, reduction="batchmean")


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(1, len(values))
