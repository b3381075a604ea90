"""Fit the small network of a view to its examples, by gradient descent."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from analysis.linear import LinearMap
from analysis.readers.prompts import EKMAN

_BATCH_ROWS = 256
_MASKS = 2_048  # dropout masks that are drawn once and reused, since drawing them costs as much as the products
# How much each target after the emotions counts: none, valence, arousal, negated and towards.
_IMPORTANCE = (1.0, 3.0, 2.0, 2.0, 3.0)
_IS_RATING = (False, True, True, False, True)


@dataclass(frozen=True)
class Training:
    """How to fit. With no `hidden` units the network is linear.

    Each step draws `pairs` of forms. `steadiness` weighs the penalty on each pair's change, and `balance` that on the
    mean change of each form, which is what would make up a difference between two groups.
    """

    hidden: int = 256
    epochs: int = 8
    rate: float = 1.5e-3
    decay: float = 0.1
    dropout: float = 0.4
    pairs: int = 48
    steadiness: float = 1.0
    balance: float = 0.0


def fit_network(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    training: Training,
    seed: int = 0,
) -> tuple[LinearMap, ...]:
    """Return the steps of a network from (rows, dim) `inputs` to (rows, `examples.TARGETS`).

    The loss is the weighted cross-entropy of the emotions, `none` and `negated`, plus the squared error of the ratings,
    over the targets that are not NaN. `pairs` is (count, 3): the row of a use, that of the same use in another form
    such as capitals, and the number of that form. Changes of the answers between the two are penalised too.
    """
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        sizes = [inputs.shape[1], *[training.hidden] * bool(training.hidden), targets.shape[1]]
        steps = [nn.Linear(before, after) for before, after in pairwise(sizes)]
        masks = [functional.dropout(torch.ones(_MASKS + _BATCH_ROWS, size), training.dropout) for size in sizes[:-1]]
        x, y, w = (torch.as_tensor(each, dtype=torch.float32) for each in (inputs, targets, weights / weights.mean()))
        same_uses = torch.as_tensor(pairs)

        def forward(rows: torch.Tensor, dropout: bool) -> torch.Tensor:
            values = x[rows]
            for number, (step, mask) in enumerate(zip(steps, masks, strict=True)):
                values = values.relu() if number else values
                first = int(torch.randint(_MASKS, ()))
                values = step(values * mask[first : first + len(rows)] if dropout else values)
            return values

        batches = [rows for _ in range(training.epochs) for rows in torch.randperm(len(x)).split(_BATCH_ROWS)]
        parameters = [each for step in steps for each in step.parameters()]
        optimiser = torch.optim.AdamW(parameters, weight_decay=training.decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, training.rate, len(batches), pct_start=0.15)
        for rows in batches:
            loss = (_losses(forward(rows, dropout=True), y[rows]) * w[rows]).sum() / _BATCH_ROWS
            if len(same_uses):
                drawn = same_uses[torch.randint(len(same_uses), (training.pairs,))]
                one, other = _answers(forward(drawn[:, :2].T.flatten(), dropout=False)).chunk(2)
                loss = loss + training.steadiness * (other - one).square().sum(dim=1).mean()
                loss = loss + training.balance * _mean_changes(one, other, drawn[:, 2]).square().sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    # Half precision changes no answer by more than a thousandth or so, and the file compresses to half the size.
    return tuple(LinearMap(*(each.detach().half().float().numpy() for each in (s.weight.T, s.bias))) for s in steps)


def _losses(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return each row's loss."""
    count, known, targets = len(EKMAN), ~targets.isnan(), targets.nan_to_num()
    of_emotions = -(scores[:, :count].log_softmax(dim=1) * targets[:, :count]).sum(dim=1)
    scores, targets, known = scores[:, count:], targets[:, count:], known[:, count:]
    of_odds = functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
    of_measures = torch.where(torch.tensor(_IS_RATING), (scores - targets).square(), of_odds)
    return of_emotions + (of_measures * known) @ torch.tensor(_IMPORTANCE)


def _mean_changes(one: torch.Tensor, other: torch.Tensor, forms: torch.Tensor) -> torch.Tensor:
    """Return (forms, answers): each form's mean change, in standard deviations of the answer."""
    members = functional.one_hot(forms).T.float()
    spread = one.detach().std(dim=0) + 1e-3
    return members @ (other - one) / members.sum(dim=1, keepdim=True).clamp(min=1) / spread


def _answers(scores: torch.Tensor) -> torch.Tensor:
    """Turn scores into what a user sees: probabilities and ratings."""
    logits, measures = scores[:, : len(EKMAN)], scores[:, len(EKMAN) :]
    emotions = logits.softmax(dim=1) * (-measures[:, :1]).sigmoid()
    return torch.hstack([emotions, torch.where(torch.tensor(_IS_RATING), measures, measures.sigmoid())])
