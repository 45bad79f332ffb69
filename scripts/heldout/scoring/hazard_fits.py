"""Calibration by Cox regression on the predicted log hazard, with follow-up cut at the horizon."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Ints, copies
from heldout.formula import bases, syntax
from heldout.formula.evaluate import evaluate
from heldout.scoring.follow_up import FollowUp
from heldout.scoring.intervals import guarded_variance
from heldout.scoring.ranked import Ranked
from heldout.scoring.recalibration import Recalibration
from heldout.solvers.cox import Cox
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.newton import Failure, best_shift, newton
from heldout.table import Column


def spline_of(values: Floats, knots: int) -> Callable[[Floats], Floats]:
    """The design, with an intercept, of a restricted cubic spline at Harrell's knots."""
    x = syntax.name("x")
    columns, _ = bases.rcs(syntax.call("rcs", x, syntax.number(knots)), x, values)

    def design(at: Floats) -> Floats:
        table = {"x": Column(at)}
        return np.array([np.ones(len(at)), *(evaluate(own, table, len(at)) for own in columns)])

    return design


class CoxRecalibration(Recalibration):
    """The slope is Cox's. The intercepts make the mean risk the observed one."""

    def __init__(self, ranked: Ranked, weights: Floats, follow_up: FollowUp, cox: Cox) -> None:
        super().__init__(ranked, weights)
        self._response, self._cox = 1.0 * follow_up.cell, cox

    @cached_property
    def slope(self) -> float:
        for start in () if self.ranked.constant else (1.0, 0.0):
            beta = newton(self._z, self._response, self._weights, self._cox, np.array([0, start]))
            if not isinstance(beta, Failure):
                return float(beta[1])
        return np.nan

    @cached_property
    def joint(self) -> Floats:
        if np.isnan(self.slope):
            return np.full(2, np.nan)
        lp = self.slope * self._lp
        return np.array([best_shift(lp, self._y, self._weights, self.ranked.family), self.slope])

    def is_likelihood_fit(self, size: int) -> bool:
        return size == 2

    def influence(self, size: int) -> tuple[Floats, float]:
        if size == 1 or np.isnan(self.slope):
            return super().influence(size)
        local = self._cox.on(self._response, self._weights).at(self.slope * self._z[1])
        return local.influence(self._z)[1], 1 / local.information(self._z)[1, 1]


class HazardCurve:
    """The observed log hazard as a three-knot spline of the predicted one (Austin et al. 2020)."""

    def __init__(
        self, lp: Floats, follow_up: FollowUp, weights: Floats, cox: Cox, risk: float | None = None
    ) -> None:
        """If a `risk` is given, the curve is shifted to make that its mean."""
        self.centre, response = np.median(lp), 1.0 * follow_up.cell
        self.design = spline_of(copies(lp, weights) - self.centre, 3)
        z = self.design(lp - self.centre)
        # Too few events for the spline may do for a line, or for the baseline alone.
        for size in range(1 if np.ptp(lp) == 0 else len(z), 0, -1):
            found = newton(z[:size], response, weights, cox, np.zeros(size))
            self.z, self.beta = z[:size], np.zeros(size) if isinstance(found, Failure) else found
            if not isinstance(found, Failure):
                break
        self.local = cox.on(response, weights).at(self.beta @ self.z)
        self.baseline = max(float(self.local.jumps.sum()), 1e-300)
        self.shift = 0.0
        if risk is not None:
            shift = best_shift(self(lp), np.full(len(lp), risk), weights, LOG_HAZARD)
            self.shift = float(np.nan_to_num(shift))

    def _at(self, lp: Floats) -> Floats:
        return self.design(lp - self.centre)[: len(self.beta)]

    def __call__(self, lp: Floats) -> Floats:
        return np.log(self.baseline) + self.shift + self.beta @ self._at(lp)

    def variance(self, lp: Floats, patient: Ints | None) -> Floats:
        """From each row's influence, through the coefficients and through the baseline."""
        local, per_event = self.local, 1 / self.local.sums
        on_beta = local.influence(self.z)
        on_baseline = local.at_own_event(per_event) - local.expected(per_event)
        on_baseline -= local.means(self.z) @ local.jumps @ on_beta
        each = (on_baseline / self.baseline + at @ on_beta for at in self._at(lp).T)
        return np.array([guarded_variance(influence, patient) for influence in each])
