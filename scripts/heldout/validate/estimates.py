"""A measure's value, with all that a variance needs for its interval to cover.

Each row helps to fit the models that score the others, so cross-validated errors are correlated
(Bates, Hastie and Tibshirani 2024). To second order, the variance that this adds is the part that
the models' own noise contributes to the usual one. So it is measured by adding such noise again.
The constants were chosen on the tuning scenarios of benchmarks/honesty.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.measures import MEASURES, Measure
from heldout.scoring.intervals import guarded_variance, variance
from heldout.scoring.scored import Scored
from heldout.validate.predictions import Predictions

_FOR_NOISE, _MOST_FOR_NOISE, _FOR_SPREAD = 1.5, 2, 2


@dataclass(frozen=True)
class Estimate:
    value: float
    # In the order of the rows, as is how they change when the models' noise is added again.
    influence: Floats | None = None
    change: Floats | None = None
    # What a model says that the variance is at least, and what is added to it in the end.
    least: float = 0.0
    extra: float = 0.0
    publishes_least: bool = False

    def minus(self, other: "Estimate") -> "Estimate":
        assert self.influence is not None and other.influence is not None
        change = self.change
        if other.change is not None:
            change = -other.change if change is None else change - other.change
        return Estimate(self.value - other.value, self.influence - other.influence, change)

    def published_variance(self, patient: Ints | None) -> float:
        """As R and Stata give it."""
        if self.least and self.publishes_least and patient is None:
            return self.least
        return np.nan if self.influence is None else variance(self.influence, patient)

    def covering_variance(self, patient: Ints | None) -> float:
        if self.influence is None:
            return np.nan
        usual = np.maximum(guarded_variance(self.influence, patient), self.least)
        noise = 0.0 if self.change is None else variance(self.change, patient)
        return float(usual + np.fmin(_FOR_NOISE * noise, _MOST_FOR_NOISE * usual) + self.extra)


def _influence(predictions: Predictions, measure: Measure, scored: Scored) -> Floats | None:
    """Where the numbers of cases and controls were fixed, they add nothing to the variance."""
    if measure.influence is None:
        return None
    influence, sample = scored.ranked.unranked(measure.influence(scored)), predictions.sample
    if sample.by_outcome and len(influence) == sample.n:
        strata = sample.outcome.strata(sample.y)
        influence -= (np.bincount(strata, influence) / np.bincount(strata))[strata]
    return influence


def estimates(
    predictions: Predictions, repeat: int, measures: Sequence[Measure]
) -> dict[str, Estimate]:
    if predictions.ranks_as is not None:
        others = (
            replace(predictions, ranks_as=None),
            repeat,
            [m for m in measures if not m.of_ranks],
        )
        ranks = predictions.as_ranked(), repeat, [m for m in measures if m.of_ranks]
        return estimates(*others) | estimates(*ranks)
    scored, found = predictions.scored(repeat), {}
    for measure in measures:
        found[measure.name] = Estimate(
            float(measure.value(scored)),
            _influence(predictions, measure, scored),
            least=measure.least_variance(scored)
            if measure.least_variance and scored.sampling is None
            else 0.0,
            publishes_least=measure.publishes_least(scored),
        )
    if (instability := predictions.instability) is None:
        return found
    shaken = predictions.scored(repeat, instability.noise[repeat])
    # The rows of a subgroup are only so much of those that trained each other's models.
    share = np.sqrt(len(predictions.rows) / predictions.sample.n)
    for measure in measures:
        own, again = found[measure.name], _influence(predictions, measure, shaken)
        if own.influence is not None and again is not None:
            change = share * (again - own.influence)
            spread = instability.in_spread * max(own.value, 1) ** 2 if measure.of_spread else 0.0
            found[measure.name] = replace(own, change=change, extra=_FOR_SPREAD * spread)
    return found


def pointwise_widening(predictions: Predictions) -> float:
    """What to multiply the variance of a curve's point or a rate by: half of the slope's excess."""
    if predictions.instability is None:
        return 1.0
    (slope,) = estimates(predictions, 0, [MEASURES["calibration_slope"]]).values()
    usual = replace(slope, change=None, extra=0.0).covering_variance(predictions.patient)
    return (1 + slope.covering_variance(predictions.patient) / usual) / 2 if usual > 0 else 1.0
