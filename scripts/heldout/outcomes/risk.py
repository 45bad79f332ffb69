"""What the outcomes share whose prediction is the risk of an event."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heldout import words
from heldout.arrays import Flags, Floats, Ints, Responses
from heldout.formula import syntax
from heldout.formula.syntax import Node, parse_rule, show
from heldout.outcomes.observed import Observed
from heldout.outcomes.outcome import Outcome
from heldout.scoring.decisions import threshold_grid
from heldout.scoring.intervals import wilson
from heldout.scoring.scored import Scored
from heldout.table import answer_key

if TYPE_CHECKING:
    from heldout.tables import Tables

# A risk that was rounded to 0 or 1 keeps its row, at this distance from the end.
_MARGIN = 1e-9
_SHRINKAGE, _OPTIMISM = 0.9, 0.05


@dataclass(frozen=True)
class Risk(Outcome):
    # The link's name, and its rule for a {risk}.
    link_rule: ClassVar[tuple[str, str]]

    def event_in_words(self, event: str) -> str:
        """A yes goes without saying."""
        return self.label if answer_key(event) in ("1", "yes") else f"{self.label} ({event})"

    def information(self, y: Responses, unit: Ints) -> float:
        return self.scarcest(y, unit)[0]

    def as_linear_predictor(self, column: str) -> tuple[str, Node]:
        risk = f"pmin(pmax({show(syntax.name(column))}, {_MARGIN}), {1 - _MARGIN})"
        name, rule = self.link_rule
        return f"{name}({column})", parse_rule(rule.format(risk=risk))

    def impossible(self, predictions: Floats) -> tuple[Flags, str]:
        why = "a risk lies between 0 and 1. If it holds percentages, derive it divided by 100"
        return (predictions < 0) | (predictions > 1), why

    def mean_interval(self, mean: float, variance: float, effective: float) -> tuple[float, ...]:
        """Pseudo-values vary more than 0 and 1 do, and so count for fewer rows."""
        risk = min(max(mean, 0.0), 1.0)
        if 1e-9 < risk < 1 - 1e-9 and variance > 0:
            effective *= risk * (1 - risk) / variance
        return risk, *map(float, wilson(risk, effective))

    def curve_band(
        self, observed: Floats, effective: Floats, residual: Floats
    ) -> tuple[Floats, Floats, Floats]:
        observed = np.clip(observed, 0, 1)
        return observed, *wilson(observed, effective)

    def plot_tables(self, stacked: Scored, lp: Floats, y: Responses) -> Tables:
        from heldout.outcomes.risk_tables import risks_and_roc

        return risks_and_roc(stacked, repeats=len(lp))

    def decision_grid(self, rows: Observed, thresholds: Sequence[float]) -> Floats:
        return threshold_grid(self.mean(rows), thresholds)

    def tolerated_level(self, error: float, expected: float) -> tuple[float, float]:
        """The ratio is held to 0.8 to 1.25 for the non-events too, which decides for high risks."""
        others = (1 - expected) / (expected or np.nan)
        return max(0.8, 1 - 0.25 * others), min(1.25, 1 + 0.2 * others)

    def tolerated_bend(self, error: float) -> float:
        return float(np.log(1.25))

    def nested_test(
        self, small: dict[str, float], large: dict[str, float]
    ) -> tuple[str, float, float]:
        from scipy.special import chdtrc

        gain = max(small["deviance"] - large["deviance"], 0)
        return "likelihood_ratio", gain, chdtrc(large["df"] - small["df"], gain)

    def sample_size(self, y: Responses, r2: float, parameters: int) -> dict[str, int]:
        """Riley et al. (2019), for a Cox-Snell R²."""

        def needed(shrinkage: float) -> int:
            return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

        return {
            "shrinkage": needed(_SHRINKAGE),
            "optimism": needed(r2 / (r2 + _OPTIMISM * self.most_r2(y))),
        }

    def marks(self, low: float, high: float) -> Floats:
        risks = np.array(
            [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99]
        )
        return risks[(low <= risks) & (risks <= high)]

    def shown(self, prediction: float) -> str:
        return words.percent(prediction)
