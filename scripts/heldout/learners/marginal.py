"""Fit a model so that its predictions are right once they are averaged over the missing values.

A plain fit to the mean of each missing value is too flat, and its intercept makes up for the
incomplete rows at the expense of the complete ones. `solvers.marginal` describes the remedy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.sample import Sample
from heldout.solvers.marginal import reduce_to_one

# The fit ends when the linear predictor changes by less than this, as a root mean square.
TOLERANCE, REPLICATE_TOLERANCE = 1e-5, 2e-3
_MOST_STEPS = 60
# From this step on, only half of each change is taken, which ends any oscillation.
_DAMPED_FROM = 15


@dataclass(frozen=True)
class Cause:
    """The regression for the outcome or, with competing events, for one of its causes."""

    sample: Sample
    design: UncertainDesign
    # The intercept and one for each column of the design, from which the fit starts.
    coefficients: Floats
    # Returns new coefficients, given a design matrix and an offset. None keeps them fixed.
    refit: Callable[[Floats, Floats], Floats] | None = None


def fit_marginal(
    causes: Sequence[Cause], counts: Floats, tolerance: float = TOLERANCE
) -> list[tuple[Floats, Floats]]:
    """Return each cause's coefficients, and the linear predictor that each row was fitted by.

    The causes are fitted together, as surviving one says something of a missing value that
    matters for the other. `counts` has shape (n,), and says how often each row was drawn.
    """
    weights, design = causes[0].sample.weigh(counts), causes[0].design
    share = weights / weights.sum()
    likelihoods = [cause.sample.likelihood(counts) for cause in causes]
    coefficients = [cause.coefficients for cause in causes]
    fitted: list[Floats] = []
    for step in range(_MOST_STEPS):
        means, alternatives = zip(
            *(cause.design.predictors(beta) for cause, beta in zip(causes, coefficients)),  # noqa: B905
            strict=True,
        )
        fitted, changes = fitted or list(means), []
        possible = [cause.lp for cause in alternatives]
        reduced = reduce_to_one(likelihoods, fitted, design.rows, possible, design.weights)
        for i, (cause, (lp, shares)) in enumerate(zip(causes, reduced, strict=True)):
            if cause.refit:
                x = cause.design.averaged(shares)
                offset = lp - coefficients[i][0] - coefficients[i][1:] @ x
                refitted = cause.refit(x, offset)
                damped = step >= _DAMPED_FROM
                coefficients[i] = (refitted + coefficients[i]) / 2 if damped else refitted
                lp = offset + coefficients[i][0] + coefficients[i][1:] @ x
            change = lp - fitted[i]
            if not cause.sample.outcome.family.has_intercept:
                change -= share @ change
            changes.append(np.sqrt(share @ change**2))
            fitted[i] = lp
        if max(changes) < tolerance:
            break
    return list(zip(coefficients, fitted, strict=True))
