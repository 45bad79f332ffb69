"""Intervals and tests for Cox regression, as R's coxph and cox.zph give them."""

import numpy as np
from scipy.special import chdtrc

from heldout.arrays import Flags, Floats, Ints, Z
from heldout.outcomes.inference import LikelihoodInference, clusters
from heldout.scoring.hazard_fits import spline_of
from heldout.solvers.cox import Hazards
from heldout.solvers.standardise import Standardised, estimable, gram
from heldout.solvers.uncertainty import Uncertainty
from heldout.tables import Tables

_POINTS = 30
_MOST_CURVES = 6
# The curve of an effect over time has this many knots, and needs ten events for each.
_KNOTS = 4


class CoxInference(LikelihoodInference):
    """statsmodels' PHReg takes time that grows with the rows times the events, so it isn't used."""

    def __init__(
        self, data: Standardised, estimates: Floats, patient: Ints | None, event_times: Floats
    ) -> None:
        columns, self.event_times = estimable(data), event_times
        local = data.likelihood.at(data.standard(estimates) @ data.z)
        assert isinstance(local, Hazards)
        self.local = local
        z = columns.design(data.z)
        covariance, method = np.linalg.inv(self.local.information(z)), "model"
        if patient is not None:
            groups, _ = clusters(data, patient)
            totals = np.array([np.bincount(groups, row) for row in self.local.influence(z)])
            covariance, method = totals @ totals.T, "cluster_robust"
        uncertainty = Uncertainty.of_standardised(data, covariance, method, None, columns.whitener)
        super().__init__(data, estimates, uncertainty)

    def _score(self, by_term: Floats) -> Floats:
        """The sum of Schoenfeld's residuals, each times its value of `by_term`."""
        return self.data.z @ (self.local.at_own_event(by_term) - self.local.expected(by_term))

    def _progress(self) -> Floats:
        """For each event, 1 less the Kaplan-Meier curve just before it."""
        partial = self.local.partial
        others, events = partial.totals(partial.weights)
        at_risk = np.cumsum((others + events)[::-1])[::-1]
        surviving = np.cumprod(1 - events / np.maximum(at_risk, 1))
        return 1 - surviving[partial.term - 1]

    def assumptions(self, terms: dict[str, Flags]) -> Tables:
        """The score test of an effect that changes with time (Grambsch and Therneau 1994)."""
        progress, z, tables = self._progress(), self.data.z, Tables()
        if not terms or np.ptp(progress) == 0:
            return tables
        inverse = np.linalg.pinv(self.local.information(z), hermitian=True)
        mixed, score = self.local.information(z, progress), self._score(progress)
        left = self.local.information(z, progress**2) - mixed @ inverse @ mixed
        rows = []
        for term, own in [*terms.items(), ("(all)", np.arange(len(z)) > 0)]:
            change = np.linalg.lstsq(left[own][:, own], score[own])[0]
            statistic, df = float(change @ score[own]), int(own.sum())
            # How far the log hazard ratio of a typical patient moves over the middle 80% of events.
            drift = np.std(change @ z[own]) * np.ptp(np.quantile(progress, [0.1, 0.9]))
            test = {"statistic": statistic, "df": df, "p_value": chdtrc(df, statistic)}
            rows.append({"term": term, **test, "drift": drift})
        tables.add("proportional_hazards", rows)
        if len(progress) >= 10 * _KNOTS:
            doubted = sorted(rows[:-1], key=lambda row: row["p_value"])[:_MOST_CURVES]
            shown = {str(row["term"]): terms[str(row["term"])] for row in doubted}
            tables.include(self._over_time(shown, progress, inverse))
        return tables

    def _over_time(self, terms: dict[str, Flags], progress: Floats, inverse: Floats) -> Tables:
        """A spline through the scaled Schoenfeld residuals, as plot.cox.zph draws.

        A term of several columns is taken as one, whose effect is 1 on average.
        """
        design, events, tables = spline_of(progress, _KNOTS), len(progress), Tables()
        basis = design(progress)
        smoother = np.linalg.pinv(gram(basis, np.ones(events)), hermitian=True)
        fitted = smoother @ np.array([self._score(column) for column in basis]) @ inverse * events
        places = np.linspace(0.05 * events, 0.95 * events, _POINTS).astype(int)
        at, times = (
            design(progress[places]).T,
            self.event_times[self.local.partial.term[places] - 1],
        )
        reach = Z * np.sqrt(events * np.einsum("pa,ab,pb->p", at, smoother, at))
        for term, own in terms.items():
            beta, covariance = self.beta[own], inverse[own][:, own]
            contrast: Floats = 1 / self.data.sd[own[1:]]
            if own.sum() > 1:
                contrast = np.linalg.solve(covariance, beta)
                contrast /= contrast @ beta
            average = contrast @ beta
            estimate = average + at @ fitted[:, own] @ contrast
            margin = reach * np.sqrt(contrast @ covariance @ contrast)
            limits = {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
            columns = {"time": times, **limits, "average": average, "relative": own.sum() > 1}
            tables.add("effects_over_time", columns, term=term)
        return tables
