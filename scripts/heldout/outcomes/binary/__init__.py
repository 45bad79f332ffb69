"""An event that happens or does not: logistic regression."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from heldout import words as words
from heldout.arrays import Flags, Floats, Ints, count_distinct
from heldout.config.models import Json
from heldout.config.spec import Timing
from heldout.formula import syntax as syntax
from heldout.formula.syntax import Node as Node
from heldout.formula.syntax import parse_rule as parse_rule
from heldout.formula.syntax import show as show
from heldout.outcomes.binary import coding
from heldout.outcomes.observed import Observed
from heldout.outcomes.outcome import Outcome, Roles, Words
from heldout.outcomes.risk import Risk
from heldout.scoring.decisions import threshold_grid as threshold_grid
from heldout.scoring.intervals import wilson as wilson
from heldout.scoring.ranked import Ranked as Ranked
from heldout.scoring.scored import Scored as Scored
from heldout.solvers.families import LOGISTIC
from heldout.solvers.standardise import Standardised
from heldout.table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

    from heldout.outcomes.inference import Inference
    from heldout.tables import Tables as Tables


@dataclass(frozen=True)
class Binary(Risk):
    event: str
    non_event: str
    # Where `event` picks one code of several, all the others.
    others: Sequence[str] = ()

    kind = "binary"
    family = link = LOGISTIC
    link_rule = "logit", "log({risk} / (1 - {risk}))"
    has_firth = True
    roles = Roles(
        lead="auc",
        second="brier",
        error="brier",
        skill="auc",
        level="oe_ratio",
        explained="nagelkerke_r2",
    )
    words = Words(
        family="logistic",
        prediction="risk",
        rule="1 / (1 + exp(-lp))",
        effect="Odds ratio",
        contrast="Odds ratio",
        ratio_column="odds_ratio",
        loss="deviance",
        mean_loss="Mean deviance",
        r2="Cox\N{EN DASH}Snell R²",
        tolerated="observed : expected from 0.8 to 1.25, for events and for non-events; and a bend "
        "that typically changes the odds by a factor under 1.25",
        too_few="events or non-events",
        statistics={
            "deviance": "deviance",
            "null_deviance": "null deviance",
            "aic": "AIC",
            "lr_chi2": "likelihood ratio χ²",
            "mcfadden_r2": "McFadden's R²",
        },
        by_level={
            "events": "Events",
            "non_events": "Non-events",
            "risk": "Risk",
            "odds": "Odds",
            "odds_ratio": "Crude odds ratio",
        },
        stand_in="Firth's penalty",
        published="The intervals of the AUC are DeLong's and LeDell's, as R and Stata give them.",
    )

    @classmethod
    def claims(cls, column: Column, event: str | None, timing: Timing | None) -> bool:
        """Whatever no other kind has, so that it is refused here if it is not binary."""
        return True

    @classmethod
    def define(cls, name: str, columns: Table, event: str | None, timing: Timing | None) -> Self:
        column = columns[name]
        event, others = coding.event_and_others(name, column, event)
        return cls(
            name, column.label, event, " or ".join(others), others if len(others) > 1 else ()
        )

    def response(self, columns: Table, place: Callable[[int], str]) -> Floats:
        return coding.indicator(
            self.name, columns[self.name], self.event, self.others or [self.non_event]
        )

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return cls(**stored)

    def to_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if "horizon" not in name}

    def conflict(self, theirs: Outcome) -> str:
        if isinstance(theirs, Binary) and theirs.event in (self.others or [self.non_event]):
            return f"it predicts '{theirs.event}', but the event is '{self.event}'."
        return super().conflict(theirs)

    def events(self, y: Floats) -> Flags:
        return y == 1

    def scarcest(self, y: Floats, unit: Ints) -> tuple[int, str]:
        counts = {
            "events": count_distinct(unit[y == 1]),
            "non-events": count_distinct(unit[y == 0]),
        }
        rarer = min(counts, key=counts.__getitem__)
        return counts[rarer], rarer

    def inference(
        self, y: Floats, data: Standardised, estimates: Floats, patient: Ints | None, firth: bool
    ) -> Inference:
        from heldout.outcomes.binary.inference import FirthInference, LogisticInference

        return (FirthInference if firth else LogisticInference)(data, estimates, patient)

    def fit_statistics(
        self, y: Floats, deviance: float, null: float, size: int | None
    ) -> dict[str, float]:
        found = {
            "events": y.sum(),
            "log_likelihood": -deviance / 2,
            "mcfadden_r2": 1 - deviance / null,
        }
        return found if size is None else found | {"aic": deviance + 2 * size}

    def groups(self, y: Floats) -> dict[str, Flags]:
        return {"non_events": y == 0, "events": y == 1}

    @property
    def in_words(self) -> str:
        return self.event_in_words(self.event)

    def by_level(self, rows: Observed, level: pd.Series) -> pd.DataFrame:
        from heldout.outcomes.binary import tables

        return tables.two_way(rows, level)

    def most_r2(self, y: Floats) -> float:
        rate = y.mean()
        return 1 - (rate**rate * (1 - rate) ** (1 - rate)) ** 2

    def sample_size(self, y: Floats, r2: float, parameters: int) -> dict[str, int]:
        precise = math.ceil((1.96 / 0.05) ** 2 * y.mean() * (1 - y.mean()))
        return super().sample_size(y, r2, parameters) | {"mean": precise}

    @property
    def target(self) -> str:
        return f"{self.name} = {self.event}"

    @property
    def axes(self) -> tuple[str, str]:
        return "Predicted risk", "Observed proportion"

    def how_well(self, lead: str, value: float, second: str, how: str) -> str:
        return (
            f"AUC {lead}{how}: of two patients, one with the event and one without, the model "
            f"gives the first the higher risk {value:.0%} of the time."
        )

    def fitting(self) -> list[str]:
        return ["Classes were not rebalanced."]

    def methods(self, cross_validated: bool) -> list[str]:
        by_folds = ", averaged over the folds under cross-validation" if cross_validated else ""
        return [
            f"Discrimination was measured by the area under the ROC curve (AUC){by_folds}.",
            "Overall accuracy was measured by the Brier score, and usefulness by a decision curve.",
        ]
