"""The test of proportional hazards, as R's cox.zph gives it, and each effect over time."""

import numpy as np
from scipy.special import chdtrc

from heldout.arrays import Flags, Floats, Z
from heldout.outcomes.inference import clusters
from heldout.outcomes.observed import Observed
from heldout.scoring.hazard_fits import spline_of
from heldout.scoring.intervals import guarded_variance
from heldout.solvers.cox import Hazards
from heldout.solvers.standardise import Standardised, gram
from heldout.tables import Tables

_POINTS = 30
_MOST_CURVES = 6
# The curve of an effect over time has this many knots, and needs ten events for each.
_KNOTS = 4


class ProportionalHazards:
    def __init__(
        self, rows: Observed, data: Standardised, estimates: Floats, event_times: Floats
    ) -> None:
        self.rows, self.data, self.event_times = rows, data, event_times
        self.beta = data.standard(estimates)
        local = data.likelihood.at(self.beta @ data.z)
        assert isinstance(local, Hazards)
        self.local = local

    def _score(self, by_term: Floats) -> Floats:
        """The sum of Schoenfeld's residuals, each times its value of `by_term`."""
        return self.data.z @ (self.local.at_own_event(by_term) - self.local.expected(by_term))

    def _progress(self) -> Floats:
        """For each event, 1 less the Kaplan-Meier curve just before it."""
        partial = self.local.partial
        others, events = partial.totals(partial.weights)
        at_risk = np.cumsum((others + events)[::-1])[::-1]
        surviving = np.cumprod(1 - events / np.maximum(at_risk, 1e-300))
        return 1 - surviving[partial.term - 1]

    def _robust_variance(self, progress: Floats, projection: Floats) -> Floats:
        """Return the score's variance from each patient's part in it (Lin and Wei 1989).

        As for the measures of performance, it is enlarged where a few patients make most of it.
        """
        z = self.data.z
        parts = self.local.scores(z, progress) - projection @ self.local.scores(z)
        if self.rows.patient is not None:
            patient, _ = clusters(self.data, self.rows.patient)
            parts = np.array([np.bincount(patient, column) for column in parts])
        plain = np.maximum((parts**2).sum(axis=1), 1e-300)
        parts *= np.sqrt([guarded_variance(part, None) for part in parts] / plain)[:, None]
        return parts @ parts.T

    def tables(self, terms: dict[str, Flags]) -> Tables:
        """The score test of an effect that changes with time (Grambsch and Therneau 1994)."""
        progress, z, tables = self._progress(), self.data.z, Tables()
        if not terms or np.ptp(progress) == 0:
            return tables
        inverse = np.linalg.pinv(self.local.information(z), hermitian=True)
        mixed, score = self.local.information(z, progress), self._score(progress)
        # With missing values, the score of the coefficients themselves is not exactly 0.
        score -= mixed @ inverse @ (z @ self.local.residual)
        left: Floats = self.local.information(z, progress**2) - mixed @ inverse @ mixed
        variance = left
        if self.rows.sampling is not None or self.rows.patient is not None:
            variance = self._robust_variance(progress, mixed @ inverse)
        rows = []
        for term, own in [*terms.items(), ("(all)", np.arange(len(z)) > 0)]:
            change = np.linalg.lstsq(left[own][:, own], score[own])[0]
            statistic = float(np.linalg.lstsq(variance[own][:, own], score[own])[0] @ score[own])
            df = int(own.sum())
            # How far the log hazard ratio of a typical patient moves over the middle 80% of events.
            drift = np.std(change @ z[own]) * np.ptp(np.quantile(progress, [0.1, 0.9]))
            test = {"statistic": statistic, "df": df, "p_value": chdtrc(df, statistic)}
            rows.append({"term": term, **test, "drift": drift})
        tables.add("proportional_hazards", rows)
        if len(progress) >= 10 * _KNOTS and self.rows.sampling is None:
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
