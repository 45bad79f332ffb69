"""Fit a regression in which the incomplete rows have several possible linear predictors.

A row's expected outcome is the mean over its alternatives. Each step replaces such a row by one
ordinary row with an offset, which has the same residual and the same direction of the score, and
fits the model again. So any solver will do, with or without a penalty.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.solvers.likelihood import Likelihood


def posterior_weights(
    likelihoods: Sequence[Likelihood],
    lps: Sequence[Floats],
    rows: Ints,
    alternatives: Sequence[Floats],
    weights: Floats,
) -> Floats:
    """Return the probability of each alternative given the row's outcome, shape (rows, k).

    The sequences have an entry for each cause: its likelihood, its present linear predictor of
    shape (n,), and its alternatives of shape (rows, k). `weights` are the prior probabilities.
    """
    log_likelihood = np.zeros(weights.shape)
    for likelihood, lp, possible in zip(likelihoods, lps, alternatives, strict=True):
        log_likelihood += likelihood.at_alternatives(lp, rows, possible)
    log_likelihood -= log_likelihood.max(axis=1, keepdims=True)
    posterior = weights * np.exp(log_likelihood)
    posterior /= posterior.sum(axis=1, keepdims=True)
    return posterior


def reduce_to_one(
    likelihoods: Sequence[Likelihood],
    lps: Sequence[Floats],
    rows: Ints,
    alternatives: Sequence[Floats],
    weights: Floats,
) -> list[tuple[Floats, Floats]]:
    """Return, for each cause, every row's one linear predictor and the alternatives' shares.

    The arguments are those of `posterior_weights`. The results are as in `Likelihood.marginal`,
    but the linear predictor has shape (n,), with the complete rows as they are in `lps`.
    """

    @cache
    def posterior() -> Floats:
        return posterior_weights(likelihoods, lps, rows, alternatives, weights)

    results = []
    for likelihood, lp, possible in zip(likelihoods, lps, alternatives, strict=True):
        reduced = lp.copy()
        reduced[rows], shares = likelihood.marginal(lp, rows, possible, weights, posterior)
        results.append((reduced, shares))
    return results
