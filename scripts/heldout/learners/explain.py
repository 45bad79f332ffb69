"""The tables that describe one fitted model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heldout.arrays import Floats
from heldout.config.models import Json
from heldout.formula.terms import Term
from heldout.learners.formula import FormulaLearner
from heldout.learners.imputed import imputed_table
from heldout.learners.learner import Developed
from heldout.model.contrasts import Contrast, contrasts
from heldout.model.effects import Effects, with_limits
from heldout.model.fitted import typical
from heldout.model.made_up import MadeUp
from heldout.model.nomogram import nomogram
from heldout.outcomes.inference import Inference
from heldout.sample import Sample
from heldout.solvers.uncertainty import Uncertainty
from heldout.tables import Tables

_COLUMNS = ["estimate", "se", "statistic", "p_value", "lower", "upper"]
_RATIOS = ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]
_MOST_PATHS = 30


@dataclass(frozen=True)
class Nestable:
    terms: list[str]
    holds: list[str]
    statistics: dict[str, float]
    offsets: list[Term]


class Explanation:
    """Of a model as it stands, with nothing known of how it was fitted."""

    def __init__(self, sample: Sample, developed: Developed) -> None:
        self.sample, self.developed = sample, developed
        self.estimates = developed.model.coefficients

    def _estimates(self) -> pd.DataFrame:
        return pd.DataFrame({"estimate": self.estimates})

    def summary(self) -> Tables:
        """What is also given for the development part of a split."""
        if self.developed.model.is_ensemble:
            return Tables(outliers=self.developed.notes.outliers)
        own = self._estimates()
        table = own.reindex(columns=list(dict.fromkeys([*_COLUMNS, *_RATIOS, *own])))
        if ratio := self.sample.outcome.words.ratio_column:
            with np.errstate(over="ignore"):
                table[[ratio, f"{ratio}_lower", f"{ratio}_upper"]] = np.exp(
                    table[["estimate", "lower", "upper"]].to_numpy()
                )
        table.insert(0, "term", ["Intercept", *self.developed.model.design.names])
        table = table if self.sample.outcome.family.has_intercept else table[1:]
        return Tables(coefficients=table, outliers=self.developed.notes.outliers)

    def details(self) -> Tables:
        return Tables()

    @property
    def uncertainty(self) -> Uncertainty | None:
        return None

    def _crude(self, found: list[Contrast]) -> dict[str, Floats]:
        return {}

    def contrasts(self, chosen: Mapping[str, Sequence[float]]) -> Tables:
        """Its effects between values of each predictor."""
        if (model := self.developed.model).is_ensemble:
            return Tables()
        made_up = MadeUp(model, self.sample.table)
        if not (found := list(contrasts(made_up, self.sample.observed.weights, chosen))):
            return Tables()
        columns = {"predictor": [own.predictor for own in found]}
        columns |= {"from": [own.start for own in found], "to": [own.end for own in found]}
        rows = np.array([own.row for own in found])
        limits = with_limits(rows, model.coefficients, self.uncertainty)
        return Tables(contrasts={**columns, **limits, **self._crude(found)})

    def nomogram(self) -> Tables:
        if (model := self.developed.model).is_ensemble:
            return Tables()
        return nomogram(MadeUp(model, self.sample.table), self.sample.outcome)

    def example(self) -> Tables:
        """A made-up patient for the worked example."""
        model, rows = self.developed.kept_model, []
        for name in model.design.inputs:
            column = self.sample.table[name]
            categorical = column.levels is not None or name in model.levels
            value = typical(column, categorical)
            shown = column.text(value if categorical else float(f"{value:.4g}"))
            rows.append(
                {"variable": name, "value": shown, "categorical": column.levels is not None}
            )
        winner = self.developed.notes.winner
        return Tables(typical=rows, chosen=[{"winner": winner}] if winner else [])

    def for_prediction_intervals(self) -> Json | None:
        return None

    def for_nested_tests(self) -> Nestable | None:
        """Its terms and statistics, if it is a maximum likelihood fit to independent rows."""
        return None


class TreesExplanation(Explanation):
    def summary(self) -> Tables:
        tables, n = super().summary(), np.count_nonzero(self.developed.weights)
        tables.add(
            "fit",
            {
                "statistic": ["n", "trees"],
                "value": np.array([n, self.developed.notes.trees], float),
            },
        )
        return tables

    def details(self) -> Tables:
        gains = pd.Series(self.developed.notes.importance, dtype=float).sort_values(ascending=False)
        return Tables(
            importance={"term": gains.index, "share": gains.to_numpy() / (gains.sum() or 1)}
        )


class CausesExplanation(Explanation):
    def __init__(self, sample: Sample, developed: Developed, parts: dict[str, Explanation]) -> None:
        super().__init__(sample, developed)
        self.parts = parts

    def _by_cause(self, tables_of: Callable[[Explanation], Tables]) -> Tables:
        tables = Tables()
        for cause, part in self.parts.items():
            tables.include(tables_of(part), cause=cause)
        return tables

    def summary(self) -> Tables:
        return self._by_cause(lambda part: part.summary())

    def details(self) -> Tables:
        return self._by_cause(lambda part: part.details())

    def contrasts(self, chosen: Mapping[str, Sequence[float]]) -> Tables:
        return self._by_cause(lambda part: part.contrasts(chosen))

    def for_nested_tests(self) -> Nestable | None:
        return self.parts["event"].for_nested_tests()


class FormulaExplanation(Explanation):
    def __init__(self, learner: FormulaLearner[Any], developed: Developed) -> None:
        super().__init__(learner.sample, developed)
        self.terms, self.prepared = learner.terms, learner.prepare(developed.weights)
        self.offsets, self.estimates = learner.offsets, self.estimates[: 1 + len(self.prepared.x)]
        as_fitted = self.prepared
        if developed.fitted_lp is not None:
            offset = developed.fitted_lp - self.estimates[0] - self.estimates[1:] @ as_fitted.x
            as_fitted = replace(as_fitted, offset=offset)
        self.data = learner.standardised(as_fitted, developed.weights)
        # A likelihood means nothing under sampling weights, or across imputations.
        self.has_likelihood = self.sample.sampling is None and not developed.draws
        # Whether the usual statistics of a fit hold, and with what intervals and tests.
        self.classical = False
        self.inference: Inference | None = None

    def _estimates(self) -> pd.DataFrame:
        table = self.inference.coefficients() if self.inference else super()._estimates()
        per_sd = self.data.standard(self.estimates) * self.data.y_sd
        table = table.assign(per_sd=np.append(np.nan, per_sd[1:]))
        return pd.concat(
            [table, *(pd.DataFrame({"estimate": [1.0]}) for _ in self.offsets)], ignore_index=True
        )

    @property
    def uncertainty(self) -> Uncertainty | None:
        return self.inference.uncertainty.with_fixed(len(self.offsets)) if self.inference else None

    @cached_property
    def statistics(self) -> dict[str, float]:
        data, outcome = self.data, self.sample.outcome
        y, size = self.sample.y[data.rows], len(data.z)
        deviance = (
            data.mean_deviance(data.standard(self.estimates) @ data.z) * len(y) * data.y_sd**2
        )
        null = np.float64(len(y) * data.null_deviance * data.y_sd**2)
        found: dict[str, float] = {"n": len(y)}
        if self.has_likelihood:
            found |= {"deviance": deviance, "null_deviance": null}
            found |= outcome.fit_statistics(y, deviance, null, size if self.classical else None)
        elif (events := outcome.events(y)) is not None:
            found["events"] = events.sum()
        if self.classical:
            found["df"] = size - 1
        if self.inference and size > 1:
            test = self.inference.test(np.arange(size) > 0)
            name, value = outcome.overall_statistic(test.name, test.chi2, size - 1)
            found |= {
                name: value,
                "p_value": self.inference.p_value(test, size - 1),
            }
        return found

    def summary(self) -> Tables:
        tables, statistics = super().summary(), self.statistics
        tables.add(
            "fit",
            {"statistic": list(statistics), "value": np.array(list(statistics.values()), float)},
        )
        return tables

    def details(self) -> Tables:
        model, developed = self.developed.model, self.developed
        tables = imputed_table(self.sample.table, model.levels, developed.draws, developed.weights)
        effects = Effects(
            model, self.terms, self.prepared.table, self.sample.outcome, self.uncertainty
        )
        tables.include(effects.at_levels())
        tables.include(effects.curves())
        if diagnostics := self.sample.outcome.diagnostics(
            self.data, self.estimates, self.classical and self.has_likelihood
        ):
            tables.include(diagnostics)
        return tables


class PenalisedExplanation(FormulaExplanation):
    @cached_property
    def statistics(self) -> dict[str, float]:
        penalty, n = self.developed.notes.penalty, len(self.data.y)
        assert penalty is not None
        return super().statistics | {
            "lambda": penalty.lam,
            "alpha": penalty.alpha,
            "nonzero": penalty.nonzero,
            "lambda1": 2 * n * penalty.lam * self.data.penalty_factor * penalty.alpha,
            "lambda2": n
            * penalty.lam
            * self.data.penalty_factor
            * (1 - penalty.alpha)
            / self.data.y_sd,
        }

    def details(self) -> Tables:
        tables, tuning, data = super().details(), self.developed.tuning, self.data
        assert tuning is not None
        for curve in tuning.curves:
            path = curve.path
            errors = [data.mean_deviance(lp) for lp in path.betas @ data.z[path.columns]]
            columns = {
                "lambda": path.lambdas,
                "nonzero": np.count_nonzero(path.betas[:, 1:], axis=1),
            }
            columns |= {
                "cv_error": curve.error,
                "se": curve.se,
                "training_error": np.array(errors) * data.y_sd**2,
            }
            tables.add("tuning", columns, alpha=path.alpha)
        path = tuning.chosen
        sizes = np.abs(path.betas[:, 1:])
        for j in np.lexsort((-sizes.max(axis=0), -sizes[tuning.index]))[:_MOST_PATHS] + 1:
            term = self.prepared.design.names[path.columns[j] - 1]
            tables.add(
                "paths", {"lambda": path.lambdas, "per_sd": path.betas[:, j] * data.y_sd}, term=term
            )
        return tables
