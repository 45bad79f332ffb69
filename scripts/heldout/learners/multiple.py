"""Multiple imputation that is compatible with the model being fitted (Bartlett et al. 2015).

A missing value is drawn in proportion to its probability given the other predictors, times the
likelihood of the row's outcome under the model itself. So the model's curves, interactions and
hazards are the same in the imputed rows as in the observed ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.imputation.completions import complete
from heldout.imputation.joint import Imputation, features_of, shrunk
from heldout.imputation.points import Points
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.learners.learner import Draw
from heldout.learners.prepared import Estimates, Prepared
from heldout.sample import Sample
from heldout.solvers.marginal import posterior_weights
from heldout.solvers.standardise import Standardised, gram
from heldout.streams import Purpose, Stream, uniforms
from heldout.table import Table

# In each sweep, a row chooses among this many completions, of which one is its present one.
_CANDIDATES = 8
# A fit that only serves the next sweep need not be precise.
_SWEEP_TOLERANCE, _KEPT_TOLERANCE = 1e-2, 1e-10


class Fitter(Protocol):
    """What the chain asks of the learner of one cause."""

    sample: Sample

    def standardised(self, prepared: Prepared, counts: Floats) -> Standardised: ...

    def refit(self, data: Standardised, previous: Estimates, tolerance: float) -> Estimates: ...


@dataclass(frozen=True)
class Imputed:
    """One imputation, with the estimates that it gives for each cause."""

    draw: Draw
    estimates: list[Estimates]


def imputations(
    learners: Sequence[Fitter],
    prepared: Sequence[Prepared],
    estimates: Sequence[Estimates],
    counts: Floats,
    stream: Stream,
    spacing: int,
) -> Iterator[Imputed]:
    """Yield the imputations of the training rows from one Markov chain, every `spacing` sweeps.

    The sequences have an entry for each cause, and `estimates` are where the chain starts. In each
    sweep the parameters are drawn by the Bayesian bootstrap of patients (Rubin 1981).
    """
    sample, imputation = learners[0].sample, prepared[0].imputation
    bases = [design.columns.matrix(design.table, sample.n) for design in prepared]
    designs, estimates = list(prepared), list(estimates)
    coefficients, multipliers = [fit.coefficients for fit in estimates], np.ones(sample.n)
    predictors, draw = _Predictors(imputation, sample, counts), Draw()
    features: dict[int, Floats] = {}
    for sweep in count(1):
        streams = [(*stream, Purpose.IMPUTATION, sweep, use) for use in range(3)]
        points = partial(Points.random, streams[0], completions=_CANDIDATES)
        candidates = complete(imputation, sample.table, counts > 0, points, features)
        assert candidates is not None
        candidates = candidates.with_first(draw) if draw else candidates
        uncertain = [
            UncertainDesign.of(design.columns.values, base, candidates)
            for design, base in zip(designs, bases, strict=True)
        ]
        posterior = posterior_weights(
            [learner.sample.likelihood(counts, multipliers) for learner in learners],
            list(map(Prepared.predictor, designs, coefficients)),
            candidates.rows,
            list(map(_alternatives, uncertain, coefficients)),
            candidates.weights,
        )
        choices = _chosen(posterior, streams[1])
        draw = candidates.picked(choices)
        multipliers = -np.log1p(-uniforms(streams[2], len(sample.unit_stratum)))[sample.unit]
        imputation = predictors.drawn(candidates.filled_in(draw), multipliers)
        is_kept = sweep > spacing and sweep % spacing == 0
        for i, learner in enumerate(learners):
            designs[i] = designs[i].with_values(uncertain[i].picked(choices))
            data = learner.standardised(designs[i], counts)
            tolerance = _KEPT_TOLERANCE if is_kept else _SWEEP_TOLERANCE
            estimates[i] = learner.refit(data, estimates[i], tolerance)
            coefficients[i] = _drawn_coefficients(data, estimates[i], multipliers)
        if is_kept:
            yield Imputed(draw, list(estimates))


def _alternatives(design: UncertainDesign, coefficients: Floats) -> Floats:
    """Return the linear predictor in each candidate completion, shape (rows, candidates)."""
    offsets = np.ones(1 + len(design.known) - len(coefficients))
    return design.predictors(np.append(coefficients, offsets))[1].lp


def _chosen(probabilities: Floats, stream: Stream) -> Ints:
    """Return one column at random for each row of probabilities."""
    reached = np.cumsum(probabilities[:, :-1], axis=1)
    return (reached <= uniforms(stream, len(reached))[:, None]).sum(axis=1)


def _drawn_coefficients(data: Standardised, estimates: Estimates, multipliers: Floats) -> Floats:
    """Return the coefficients one Newton step towards the fit under the multiplied weights.

    Penalised estimates have no intervals, and are used as they are.
    """
    if estimates.notes.penalty or estimates.notes.irregular:
        return estimates.coefficients
    beta = data.standard(estimates.coefficients)
    lp = beta @ data.z
    plain = data.likelihood.at(lp)
    multiplied = data.family.on(data.y, data.weights, data.weights * multipliers[data.rows]).at(lp)
    score = data.z @ (multiplied.residual - plain.residual)
    return data.original(beta + np.linalg.lstsq(plain.information(data.z), score)[0])


class _Predictors:
    """Draws the joint distribution of the predictors from the completed training rows."""

    def __init__(self, imputation: Imputation, sample: Sample, counts: Floats) -> None:
        self.imputation, self.rows = imputation, np.flatnonzero(counts > 0)
        self.weights = sample.weigh(counts)[self.rows]
        self.features = [
            features_of(block.margins, sample.table, self.rows) for block in imputation.blocks
        ]
        self.missing = [np.isnan(features) for features in self.features]

    def drawn(self, completed: Table, multipliers: Floats) -> Imputation:
        """Return the imputation under the multiplied weights."""
        weights, blocks = self.weights * multipliers[self.rows], []
        share = weights / weights.sum()
        for block, features, missing in zip(
            self.imputation.blocks, self.features, self.missing, strict=True
        ):
            first = 0
            for margin in block.margins:
                if margin.width and len(gaps := np.flatnonzero(missing[first])):
                    filled = margin.features(completed[margin.name], self.rows[gaps])
                    features[first : first + margin.width, gaps] = filled
                first += margin.width
            means = features @ share
            covariance = gram(features - means[:, None], share) if first else np.empty((0, 0))
            observed = np.maximum(~missing @ self.weights, 1e-9)
            blocks.append(block.with_moments(means, shrunk(covariance, observed)))
        return replace(self.imputation, blocks=blocks)
