"""Turn held-out scores into probabilities by multinomial logistic regression, and measure how true those are."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from analysis.linear import LinearMap

# A kind of evidence has one weight, from which a class departs only as far as its own examples justify.
_SHARED_PENALTY, _OWN_PENALTY, _BIAS_PENALTY = 1.0, 100.0, 4.0
_BANDS = 10


def weigh_evidence(
    evidence: np.ndarray, targets: np.ndarray, offsets: np.ndarray, usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights (kinds, classes), none negative, and a bias (classes) for `evidence` (kinds, n, classes).

    `offsets` (n, classes) are added to the logits in this fit alone. `usual` are the kinds' weights without data.
    """
    kinds, rows, classes = evidence.shape
    # Rows go last, which makes every step a pass over long contiguous runs.
    x, y, fixed = (np.ascontiguousarray(np.swapaxes(each, -1, -2)) for each in (evidence, targets, offsets))
    mass, scale = y.sum(axis=0), max(rows, 1)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = values[:-classes].reshape(kinds, classes), values[-classes:]
        logits = np.einsum("kcn,kc->cn", x, weights) + bias[:, None] + fixed
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        errors = odds * (mass / totals) - y
        shared = weights.mean(axis=1, keepdims=True)
        drift, own = shared - usual[:, None], weights - shared
        penalty = _SHARED_PENALTY * (drift**2).sum() + _OWN_PENALTY * (own**2).sum() + _BIAS_PENALTY * bias @ bias
        slopes = np.einsum("kcn,cn->kc", x, errors) + _SHARED_PENALTY * drift / classes + _OWN_PENALTY * own
        value = mass @ np.log(totals) - np.vdot(y, logits) + penalty / 2
        return value / scale, np.append(slopes, errors.sum(axis=1) + _BIAS_PENALTY * bias) / scale

    start = np.append(np.repeat(usual, classes), np.zeros(classes))
    bounds = [(0, None)] * (kinds * classes) + [(None, None)] * classes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7, "maxcor": 30})
    return found.x[:-classes].reshape(kinds, classes), found.x[-classes:]


def calibrated(linear: LinearMap, estimates: np.ndarray, targets: np.ndarray) -> LinearMap:
    """Rescale a map so that the softmax of its scores, or the sigmoid of a single one, is the probability of `targets`.

    `estimates` are what such a map gave for rows that it was not fitted to.
    """
    count, spread = targets.shape[1], estimates.std() or 1.0
    if count == 1:
        estimates, targets = np.hstack([estimates, 0 * estimates]), np.hstack([targets, 1 - targets])
    (scale,), bias = weigh_evidence(estimates[None] / spread, targets, np.zeros(targets.shape), np.zeros(1))
    scale, bias = scale[:count] / spread, bias[:count] - bias[count:].sum()
    return LinearMap(linear.weights * scale, linear.bias * scale + bias)


def credit(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each row's target for its top class. A tie earns what a random pick among the tied would."""
    top = scores == scores.max(axis=1, keepdims=True)
    return (top * targets).sum(axis=1) / top.sum(axis=1)


def bands(probabilities: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """Group rows by the tenth in which their top probability lies; give its mean, and the share that is `correct`."""
    top = probabilities.max(axis=1)
    rows = pd.DataFrame({"probability": top, "correct": credit(probabilities, targets)})
    by_band = rows.groupby(np.minimum((top * _BANDS).astype(int), _BANDS - 1))
    table = by_band.mean()
    edges = pd.DataFrame({"from": table.index / _BANDS, "to": (table.index + 1) / _BANDS, "uses": by_band.size()})
    return pd.concat([edges, table], axis=1).reset_index(drop=True)


def calibration_error(probabilities: np.ndarray, targets: np.ndarray) -> float:
    """Return the expected calibration error: the mean gap, band by band, between top probability and accuracy."""
    table = bands(probabilities, targets)
    return float(np.average((table["probability"] - table["correct"]).abs(), weights=table["uses"]))
