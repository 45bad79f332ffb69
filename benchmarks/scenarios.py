"""Simulated studies whose truth is known: some to choose rules on, and others to publish from."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, Responses, expit
from heldout.outcomes import Outcome
from heldout.outcomes.binary import Binary
from heldout.outcomes.continuous import Continuous
from heldout.outcomes.survival import Survival
from heldout.sample import Sample
from heldout.table import Column

EFFECTS = np.array([0.7, -0.5, 0.4, 0.3, -0.3])
HORIZON = 1.0


@dataclass(frozen=True)
class Scenario:
    patients: int
    predictors: int = 10
    rows_each: int = 1
    # binary, continuous, censored or competing
    outcome: str = "binary"
    # regression, lasso, multiple, keep, backward, trees or score
    model: str = "regression"
    # The mean linear predictor, and what the effects are multiplied by.
    centre: float = -1.65
    strength: float = 1.0
    # The coefficient of a square that no model has, and the share of values that are missing.
    bend: float = 0.0
    missing: float = 0.0
    # Whether one predictor that matters is skewed, and another a yes/no.
    mixed: bool = False
    # Censoring is uniform from 0 to this many horizons.
    followed: float = 3.0
    # Further models, of two predictors each, that compete for the headline.
    rivals: int = 0
    replicates: int = 128
    # The share of those without the event who are in the sample, and so are weighted.
    controls: float = 1.0
    # For a slow model, fewer data sets are simulated.
    most_sets: int = 10_000


TUNING = {
    "100 events": Scenario(500),
    "400 events": Scenario(2000),
    "30 predictors": Scenario(500, 30),
    "30 predictors, lasso": Scenario(500, 30, model="lasso", replicates=32),
    "3 rows a patient": Scenario(500, rows_each=3),
    "linear": Scenario(400, outcome="continuous"),
    "linear, bent": Scenario(250, 12, outcome="continuous", bend=0.4),
    "gaps": Scenario(600, 8, missing=0.15, replicates=64),
    "bent": Scenario(800, 6, bend=0.4, centre=-2),
    "rare": Scenario(4000, 8, centre=-4, replicates=64),
    "noise": Scenario(400, centre=-0.8, strength=0),
    "weak": Scenario(400, 24, centre=-0.7, strength=0.25, rivals=12, replicates=64),
    "wide": Scenario(220, 250, model="lasso", centre=0, replicates=0),
    "wide, strong": Scenario(240, 300, model="lasso", centre=0, strength=2.2, replicates=0),
    "Cox": Scenario(600, outcome="censored", replicates=64),
    "Cox, competing": Scenario(700, outcome="competing", replicates=64),
}
# These must not guide a rule. One that has done so moves to TUNING, and a new one takes its place.
PUBLISHED = {
    "imputation": Scenario(450, 9, centre=-1.2, missing=0.25, mixed=True, replicates=64),
    "wrong shape": Scenario(1000, 7, centre=-1.5, bend=-0.35, mixed=True),
    "rare outcome": Scenario(3000, 6, centre=-3.6, mixed=True, replicates=64),
    "competing weak models": Scenario(
        550, 22, centre=-1.2, strength=0.35, mixed=True, rivals=10, replicates=64
    ),
    "linear": Scenario(300, 15, outcome="continuous", strength=0.7, bend=0.25, mixed=True),
    "censored": Scenario(
        550, 8, outcome="censored", centre=-1.3, mixed=True, followed=2, replicates=64
    ),
    "competing risks": Scenario(
        1100, 7, outcome="competing", centre=-2, mixed=True, followed=2.5, replicates=64
    ),
    "more predictors than patients": Scenario(
        260, 280, model="lasso", centre=-0.3, strength=1.5, mixed=True, replicates=0
    ),
    "multiple imputation": Scenario(
        500, 6, model="multiple", centre=-1.2, missing=0.3, mixed=True, replicates=32, most_sets=300
    ),
    "weights": Scenario(
        4000, 6, centre=-3.6, mixed=True, controls=0.1, replicates=64, most_sets=300
    ),
    "keep and offset": Scenario(
        520, 12, model="keep", mixed=True, centre=-1.4, replicates=0, most_sets=300
    ),
    "backward elimination": Scenario(
        520, 14, model="backward", centre=-1.4, mixed=True, replicates=32, most_sets=300
    ),
    "trees": Scenario(
        520, 6, model="trees", centre=-1.4, bend=0.2, mixed=True, replicates=0, most_sets=120
    ),
    "points score": Scenario(
        520, 5, model="score", centre=-1.4, mixed=True, replicates=0, most_sets=300
    ),
}


def draw(scenario: Scenario, rng: np.random.Generator, shift: float = 0.0) -> Sample:
    """Correlated predictors, of which five matter. A patient's rows resemble each other."""
    who = np.repeat(np.arange(scenario.patients), scenario.rows_each)

    def normal(count: int) -> Floats:
        own = rng.normal(size=(count, scenario.patients))[:, who]
        return 0.8**0.5 * own + 0.2**0.5 * rng.normal(size=(count, len(who)))

    x = 0.8**0.5 * normal(scenario.predictors) + 0.2**0.5 * normal(1)
    if scenario.mixed:
        x[1], x[3] = 2 * (np.exp(0.45 * x[1]) - 1.1), 2.2 * ((x[3] > 0.5) - 0.3)
    lp = scenario.centre + shift + scenario.strength * EFFECTS @ x[:5] + scenario.bend * x[0] ** 2
    if scenario.rows_each > 1:
        lp += 1.2 * normal(1)[0] - 0.35
    y, outcome = _outcome(scenario, rng, lp, x)
    if scenario.missing:
        x[:4][rng.random(x[:4].shape) < scenario.missing] = np.nan
    table = {f"x{j}": Column(values) for j, values in enumerate(x)}
    dot, patient = tuple(table), who if scenario.rows_each > 1 else None
    if scenario.model == "score":
        table["points"] = Column(
            np.digitize(x[0], [-0.5, 0.5, 1.2]) + 2.0 * (x[1] < 0) + (x[2] > 0)
        )
    if scenario.controls == 1:
        return Sample(table, y, outcome, who, patient, dot)
    chance = np.where(y == 1, 1, scenario.controls)
    kept = rng.random(len(y)) < chance
    table = {name: column.take(kept) for name, column in table.items()}
    return Sample(table, y[kept], outcome, who[kept], None, dot, sampling=1 / chance[kept])


def _outcome(
    scenario: Scenario, rng: np.random.Generator, lp: Floats, x: Floats
) -> tuple[Responses, Outcome]:
    if scenario.outcome == "binary":
        return 1.0 * (rng.random(len(lp)) < expit(lp)), Binary("y", "", "1", "0")
    if scenario.outcome == "continuous":
        return lp + rng.normal(size=len(lp)), Continuous("y", "")
    times = [rng.uniform(0, scenario.followed, len(lp)), rng.exponential(np.exp(-lp)) ** 0.8]
    if scenario.outcome == "competing":
        times.append(rng.exponential(np.exp(1 - 0.5 * x[0] - 0.5 * x[5])))
    rivals = ["2"] if scenario.outcome == "competing" else []
    outcome = Survival("y", "", "1", rivals, ["0"], "t", 1.2 * HORIZON, horizons=(HORIZON,))
    columns = {"y": Column(1.0 * np.argmin(times, axis=0)), "t": Column(np.min(times, axis=0))}
    return outcome.response(columns, str), outcome
