"""A measured amount: linear regression."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from heldout import words
from heldout.arrays import Floats, Ints, Z, count_distinct
from heldout.config.models import Json
from heldout.config.spec import Timing
from heldout.formula import syntax
from heldout.outcomes.continuous import sample_size
from heldout.outcomes.observed import Observed
from heldout.outcomes.outcome import Outcome, Roles, Words
from heldout.scoring.ranked import Ranked as Ranked
from heldout.scoring.scored import Scored
from heldout.solvers.families import GAUSSIAN
from heldout.solvers.standardise import Standardised
from heldout.table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

    from heldout.outcomes.inference import Inference
    from heldout.tables import Tables


@dataclass(frozen=True)
class Continuous(Outcome):
    kind = "continuous"
    family = link = GAUSSIAN
    roles = Roles(
        lead="rmse",
        second="r2",
        error="rmse",
        skill="r2",
        level="calibration_intercept",
        explained="r2",
    )
    words = Words(
        family="linear",
        prediction="prediction",
        rule="lp",
        effect="Coefficient",
        contrast="Difference",
        ratio_column=None,
        loss="RSS",
        mean_loss="Mean squared error",
        r2="R²",
        tolerated="a mean error, and a typical bend, of under a quarter of the RMSE",
        too_few="rows",
        statistics={
            "aic": "AIC",
            "r2": "R²",
            "adjusted_r2": "adjusted R²",
            "residual_se": "residual standard error",
            "f": "F",
        },
        by_level={"mean": "Mean", "sd": "SD", "difference": "Difference"},
    )

    @classmethod
    def claims(cls, column: Column, event: str | None, timing: Timing | None) -> bool:
        return column.levels is None and event is None and len(column.present()) > 2

    @classmethod
    def define(cls, name: str, columns: Table, event: str | None, timing: Timing | None) -> Self:
        column = columns[name]
        return cls(name, column.label)

    def response(self, columns: Table, place: Callable[[int], str]) -> Floats:
        return columns[self.name].values

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls(stored["name"], stored["label"])

    def to_json(self) -> Json:
        return {"name": self.name, "label": self.label, "event": None, "non_event": None}

    def events(self, y: Floats) -> None:
        return None

    def scarcest(self, y: Floats, unit: Ints) -> tuple[int, str]:
        return count_distinct(unit), ""

    def information(self, y: Floats, unit: Ints) -> float:
        return count_distinct(unit) / 2

    def as_linear_predictor(self, column: str) -> tuple[str, syntax.Node]:
        return column, syntax.name(column)

    def interval_sd(self, held_out_error: float) -> float:
        return held_out_error

    def mean_interval(self, mean: float, variance: float, effective: float) -> tuple[float, ...]:
        from scipy.special import stdtrit

        if effective < 2 - 1e-9:
            return mean, np.nan, np.nan
        margin = stdtrit(effective - 1, 0.975) * np.sqrt(variance / (effective - 1))
        return mean, mean - margin, mean + margin

    def curve_band(
        self, observed: Floats, effective: Floats, residual: Floats
    ) -> tuple[Floats, Floats, Floats]:
        margin = Z * residual.std() / np.sqrt(effective)
        return observed, observed - margin, observed + margin

    def plot_tables(self, stacked: Scored, lp: Floats, y: Floats) -> Tables:
        from heldout.outcomes.continuous import tables

        return tables.observed_against_predicted(lp[0], y)

    def tolerated_level(self, error: float, expected: float) -> tuple[float, float]:
        return -0.25 * error, 0.25 * error

    def tolerated_bend(self, error: float) -> float:
        return 0.25 * error

    def inference(
        self, y: Floats, data: Standardised, estimates: Floats, patient: Ints | None, firth: bool
    ) -> Inference:
        from heldout.outcomes.continuous.inference import LeastSquaresInference

        return LeastSquaresInference(data, estimates, patient)

    def fit_statistics(
        self, y: Floats, deviance: float, null: float, size: int | None
    ) -> dict[str, float]:
        n = len(y)
        with np.errstate(divide="ignore"):
            log_likelihood = -n * np.log(2 * np.pi * np.e * deviance / n) / 2
        found = {"log_likelihood": log_likelihood, "r2": 1 - deviance / null}
        if size is None:
            return found
        return found | {
            "aic": 2 * (size + 1) - 2 * log_likelihood,
            "adjusted_r2": 1 - deviance / null * (n - 1) / (n - size),
            "residual_se": np.sqrt(deviance / (n - size)),
            "residual_df": n - size,
        }

    def overall_statistic(self, test: str, chi2: float, df: int) -> tuple[str, float]:
        return "f", chi2 / df

    def nested_test(
        self, small: dict[str, float], large: dict[str, float]
    ) -> tuple[str, float, float]:
        from scipy.special import fdtrc

        df = large["df"] - small["df"]
        f = max(small["deviance"] - large["deviance"], 0) / df / large["residual_se"] ** 2
        return "f", f, fdtrc(df, large["residual_df"], f)

    def diagnostics(self, data: Standardised, estimates: Floats, has_leverage: bool) -> Tables:
        from heldout.outcomes.continuous import tables

        return tables.residuals(data, estimates, has_leverage)

    def by_level(self, rows: Observed, level: pd.Series) -> pd.DataFrame:
        from heldout.outcomes.continuous import tables

        return tables.by_level(rows, level)

    def sample_size(self, y: Floats, r2: float, parameters: int) -> dict[str, int]:
        return sample_size.criteria(r2, parameters, y.mean(), y.std(ddof=1))

    @property
    def target(self) -> str:
        return self.name

    @property
    def axes(self) -> tuple[str, str]:
        return f"Predicted {self.label or self.name}", f"Observed {self.label or self.name}"

    def shown(self, prediction: float) -> str:
        return words.number(prediction)

    def how_well(self, lead: str, value: float, second: str, how: str) -> str:
        return f"RMSE {lead}{how}: a prediction is typically off by that much. R² {second}."

    def methods(self, cross_validated: bool) -> list[str]:
        return [
            "Accuracy was measured by the root mean squared error, the mean absolute error and R²."
        ]
