"""The intervals and tests of a regression that was neither shrunk nor chosen."""

from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import Json
from heldout.formula.syntax import names_in
from heldout.formula.terms import span, term_label
from heldout.learners.checks_of_form import inflation, predictor_tests
from heldout.learners.explain import FormulaExplanation, Nestable
from heldout.learners.learner import Developed
from heldout.learners.regression import Regression, notes_of
from heldout.model.contrasts import Contrast
from heldout.model.effects import with_limits
from heldout.outcomes.inference import Inference, SurveyInference
from heldout.outcomes.pooled import PooledInference
from heldout.solvers.standardise import Standardised
from heldout.solvers.uncertainty import Uncertainty
from heldout.solvers.unpenalised import solve
from heldout.tables import Tables

_MOST_CRUDE = 60


class RegressionExplanation(FormulaExplanation):
    def __init__(
        self, learner: Regression, developed: Developed, replicates: Floats | None
    ) -> None:
        super().__init__(learner, developed)
        data, notes = self.data, developed.notes
        self.firth, chosen = learner.spec.firth, notes.winner or notes.selects
        self.classical = not (notes.irregular or chosen or len(data.z) >= len(data.y))
        self.is_likelihood_fit = (
            self.classical and self.has_likelihood and not (self.firth or learner.incomplete)
        )
        self.first_imputation: Inference | None = None
        if not self.classical:
            return
        if developed.draws:
            counts, parts = developed.weights, []
            for draw, estimates in zip(developed.draws, developed.by_draw, strict=True):
                completed = learner.in_draw(self.prepared, counts, draw)
                parts.append(self._plain(learner.standardised(completed, counts), estimates))
            df = learner.sample.outcome.residual_df(self.sample.y[data.rows], len(data.z))
            self.inference = PooledInference(data, self.estimates, parts, df)
            self.first_imputation = parts[0]
        elif not learner.needs_replicates:
            self.inference = self._plain(data, self.estimates)
        elif replicates is not None and len(replicates) > 1:
            spread = Uncertainty.of_replicates(replicates[:, 0, : len(data.z)])
            self.inference = Inference(data, self.estimates, spread)

    def _plain(self, data: Standardised, estimates: Floats) -> Inference:
        """As if no value had been imputed."""
        sample = self.sample
        if sample.sampling is not None:
            return SurveyInference(data, estimates, sample.patient)
        return sample.outcome.inference(sample.y, data, estimates, sample.patient, self.firth)

    def details(self) -> Tables:
        tables = super().details()
        if self.inference:
            tables.add("terms", self._term_tests(self.inference))
            tables.add("inflation", inflation(self.inference, self.prepared.design))
            tables.add(
                "predictor_tests", list(predictor_tests(self.inference, self.terms, self.prepared))
            )
        if not self.developed.notes.irregular and (checks := self._assumptions()):
            tables.include(checks)
        return tables

    def _assumptions(self) -> Tables | None:
        """Return the checks of the terms that are in the model, after any elimination."""
        fit, notes = self.first_imputation or self, self.developed.notes
        owners = np.array(["", *self.prepared.design.terms])
        retained = np.isin(owners, ["", *notes.selected] if notes.selects else owners)
        terms = {term: owners[retained] == term for term in owners[retained][1:].tolist()}
        data = fit.data if retained.all() else fit.data.only(retained)
        return self.sample.outcome.assumptions(
            self.sample.observed, data, fit.estimates[retained], terms
        )

    def _crude(self, found: list[Contrast]) -> dict[str, Floats]:
        """From each predictor's own terms alone, in the rows where it was observed."""
        limits = np.full((3, len(found)), np.nan)
        names = dict.fromkeys(own.predictor for own in found)
        for name in names if len(names) <= _MOST_CRUDE else ():
            own_terms = [term_label(term) for term in self.terms if names_in(*term) == [name]]
            columns = np.isin(self.prepared.design.terms, own_terms)
            if not columns.any():  # the predictor is only in interactions
                continue
            counts = self.developed.weights * ~np.isnan(self.sample.table[name].values)
            data = self.sample.standardised(self.prepared.x[columns], counts)
            solution = solve(data, self.firth)
            if not notes_of(solution).irregular and len(data.z) < len(data.y):
                estimates = data.original(solution.beta)
                places = [i for i, own in enumerate(found) if own.predictor == name]
                rows = np.array(
                    [found[i].row[np.flatnonzero(np.append(True, columns))] for i in places]
                )
                uncertainty = self._plain(data, estimates).uncertainty
                limits[:, places] = list(with_limits(rows, estimates, uncertainty).values())
        return dict(zip(("crude_estimate", "crude_lower", "crude_upper"), limits, strict=True))

    def _term_tests(self, inference: Inference) -> list[dict[str, Any]]:
        """Drop each term that no interaction contains, as R's drop1() does."""
        interactions = [set(term) for term in self.terms if len(term) > 1]
        owners, rows = np.array(["", *self.prepared.design.terms]), []
        for term in self.terms:
            if any(set(term) < other for other in interactions):
                continue
            dropped = owners == term_label(term)
            test, df = inference.test(dropped), int(dropped.sum())
            about = {"term": term_label(term), "df": df, "sum_sq": test.sum_sq}
            rows.append(about | inference.reported(test, df))
        return rows

    def for_prediction_intervals(self) -> Json | None:
        if not self.uncertainty or not (sd := self.statistics.get("residual_se")):
            return None
        root, df = self.uncertainty.root, self.uncertainty.df
        return {
            "residual_sd": sd,
            "df": df,
            "covariance": (root @ root.T).tolist(),
            "covariance_root": root.tolist(),
        }

    def for_nested_tests(self) -> Nestable | None:
        if not self.is_likelihood_fit or self.sample.patient is not None:
            return None
        return Nestable(*span(self.terms), self.statistics, self.offsets)
