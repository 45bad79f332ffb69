"""Backward elimination by AIC, as R's step()."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.solvers.standardise import Standardised
from heldout.solvers.unpenalised import Solution, solve

Term = TypeVar("Term")


class _Fit:
    def __init__(self, data: Standardised, columns: Flags, start: Floats | None) -> None:
        self.columns, self.data = columns, data.only(columns)
        warm = None if start is None else self.data.original(start[columns])
        self.solution = solve(self.data, start=warm)
        self.lp = self.solution.beta @ self.data.z
        self.beta, self.estimable = np.zeros(len(columns)), np.zeros(len(columns), bool)
        self.beta[columns], self.estimable[columns] = self.solution.beta, self.solution.estimable
        self.deviance = max(float(data.likelihood.deviance(self.lp)), 1e-300)

    def criterion(self, added: float = 0.0) -> float:
        """AIC without its penalty, if the deviance were so much larger."""
        if self.data.family.is_linear:
            return float(self.data.weights.sum() * np.log(self.deviance + added))
        return self.deviance + added

    @property
    def aic(self) -> float:
        return self.criterion() + 2 * int(self.estimable.sum())

    def least_aic_without(self, terms: Mapping[Term, Flags]) -> dict[Term, float]:
        """Half of Wald's statistic stands for the least that the deviance can rise by."""
        if self.solution.separated or not self.solution.converged:
            return dict.fromkeys(terms, -np.inf)
        z = self.data.z[self.solution.estimable]
        covariance = np.linalg.pinv(self.data.likelihood.at(self.lp).information(z), hermitian=True)
        found, beta = {}, self.beta[self.estimable]
        for term, columns in terms.items():
            own = columns[self.estimable]
            wald = beta[own] @ np.linalg.lstsq(covariance[own][:, own], beta[own])[0]
            found[term] = self.criterion(wald / 2) + 2 * int((~own).sum())
        return found


def backward(
    data: Standardised,
    terms: Mapping[Term, Flags],
    may_drop: Callable[[Term, list[Term]], bool],
) -> tuple[Solution, list[Term]]:
    """The last fit, and the terms that are left. `terms` marks each one's columns."""
    left, fit = list(terms), _Fit(data, np.ones(len(data.z), bool), None)
    while True:
        bounds = fit.least_aic_without({t: terms[t] for t in left if may_drop(t, left)})
        best, dropped = fit, None
        for term in sorted(bounds, key=bounds.__getitem__):
            if bounds[term] > best.aic + 1e-7:
                break
            trial = _Fit(data, fit.columns & ~terms[term], fit.beta)
            if trial.aic < best.aic + (1e-7 if dropped is None else 0):
                best, dropped = trial, term
        if dropped is None:
            last = fit.solution
            return Solution(
                fit.beta, fit.estimable | ~fit.columns, last.separated, last.converged
            ), left
        left.remove(dropped)
        fit = best
