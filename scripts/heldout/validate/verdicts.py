"""Judge the level, slope and shape of calibration: good, off or unclear.

`off` needs an estimate beyond what is tolerated, and a test that allows for all the verdicts on
that model. `good` needs a 95% interval within what is tolerated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from heldout.arrays import Z
from heldout.measures import MEASURES
from heldout.scoring.departures import Departure, departure, different_values, size_limits
from heldout.tables import Tables
from heldout.validate.estimates import pointwise_widening
from heldout.validate.performance import Performance
from heldout.validate.predictions import Predictions

ASPECTS = ("level", "slope", "shape")
SLOPES = (0.8, 1.25)
# The chance of any false `off` for a model. It is under 5% as the tests are approximate.
_FALSE_ALARMS = 0.04
# An interval this many standard errors inside each limit is `good` in four samples of five.
_TO_TELL = Z + 1.28
# A bend has two directions, and so a somewhat wider interval.
_TWO_DIRECTIONS = 1.1
_BENDS = (
    ("too high at both ends and too low between", "too low at both ends and too high between"),
    ("too flat in the middle and too extreme at the ends", "too steep in the middle"),
)


@dataclass(frozen=True)
class Evidence:
    """A row of the table `verdicts`, but for the verdict."""

    aspect: str
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    tolerated_lower: float = np.nan
    tolerated_upper: float = np.nan
    p_value: float = np.nan
    # What predictions are, if the estimate is to be believed.
    direction: str = ""
    # How many patients would probably show a calibrated model to be so.
    needed: float = np.nan


def no_evidence() -> list[Evidence]:
    return [Evidence(aspect) for aspect in ASPECTS]


def _needed(n: float, se: float, margin: float) -> float:
    return n * max((_TO_TELL * se / margin) ** 2, 2) if margin > 0 else np.nan


def _of_measure(
    aspect: str,
    row: Performance,
    ideal: float,
    tolerated: tuple[float, float],
    score: float,
    directions: tuple[str, str],
) -> Evidence:
    """The interval must agree with the score test, as it alone allows for shared training rows."""
    wald = ((row.estimate - ideal) / row.covering_se) ** 2 if row.covering_se > 0 else score
    margin = min(ideal - tolerated[0], tolerated[1] - ideal)
    return Evidence(
        aspect,
        row.estimate,
        row.lower,
        row.upper,
        tolerated_lower=tolerated[0],
        tolerated_upper=tolerated[1],
        p_value=chdtrc(1, np.minimum(score, wald)),
        direction=directions[int(row.estimate > ideal)],
        needed=_needed(np.fmin(row.n, row.patients), row.covering_se, margin),
    )


def _shape(
    predictions: Predictions, bends: Sequence[Departure], tolerated: float, wider: float
) -> Evidence:
    chi2, spread = fmean(bend.chi2 for bend in bends), fmean(bend.variance for bend in bends)
    chi2, spread = chi2 / wider, spread * wider
    if np.isnan(chi2):
        return Evidence("shape")
    if not (df := max(int(np.count_nonzero(bend.sizes)) for bend in bends)):
        # Two values always lie on a line. Small folds may have no more by accident.
        scored = predictions.scored(0)
        folds = 1 if scored.fold is None else len(np.unique(scored.fold))
        on_a_line = different_values(scored) == 2 and scored.n >= 10 * folds
        return Evidence("shape", 0, 0, 0, 0, tolerated, 1) if on_a_line else Evidence("shape")
    sizes = np.mean([bend.sizes for bend in bends], axis=0)
    largest = int(np.argmax(np.abs(sizes)))
    patients = predictions.sample.patients_among(predictions.rows)
    size = float(np.sqrt(spread * max(chi2 - df, 0)))
    # Where the data lie closer to a line than usual, the exact upper limit falls towards 0.
    lower, upper = size_limits(max(chi2, df), df, spread)
    return Evidence(
        "shape",
        estimate=size,
        lower=min(lower, size),
        upper=upper,
        tolerated_lower=0,
        tolerated_upper=tolerated,
        p_value=chdtrc(df, chi2),
        direction=f"{_BENDS[largest][int(sizes[largest] > 0)]} (level and slope aside)",
        needed=_needed(patients, _TWO_DIRECTIONS * np.sqrt(spread), tolerated),
    )


def _varies_by_fold_alone(predictions: Predictions) -> bool:
    """Then a slope shows how the folds' models differ, and nothing about patients."""
    if predictions.fold is None:
        return False
    lp, fold = pd.Series(predictions.lp[0]), predictions.fold[0]
    within = lp - lp.groupby(fold).transform("mean")
    return bool(len(lp) > 5 * len(set(fold)) and within.var() < lp.var() / 4)


def evidence(
    predictions: Predictions, performance: list[Performance], corrected: bool = False
) -> list[Evidence]:
    """`corrected` is for the bootstrap's figures, beside the final model's own predictions.

    Overfitting changes the level and the slope. A bend shows in the fitted rows as in any others.
    """
    outcome, rows = predictions.sample.outcome, {row.metric: row for row in performance}
    level, slope = rows[outcome.roles.level], rows["calibration_slope"]
    each = [[departure(scored, degree) for degree in (0, 1, 2)] for scored in predictions.repeats()]
    shifts, tilts, bends = zip(*each, strict=True)
    scores = [fmean(own.chi2 for own in repeats) for repeats in (shifts, tilts)]
    if corrected:
        scores = [np.inf if row.covering_se > 0 else np.nan for row in (level, slope)]
    error = rows[outcome.roles.error].estimate
    expected = np.mean(outcome.link.mean(predictions.lp) * predictions.observed.weights)
    tolerated = outcome.tolerated_level(error, float(expected))
    ideal, overall = MEASURES[level.metric].ideal or 0, ("too high overall", "too low overall")
    found = [_of_measure("level", level, ideal, tolerated, scores[0], overall)]
    if np.isnan(slope.estimate) or _varies_by_fold_alone(predictions):
        return found + no_evidence()[1:]
    low = "too extreme" if slope.estimate > 0 else "unrelated to the outcome or the wrong way round"
    extremes = low, "too close to the average"
    found.append(_of_measure("slope", slope, 1, SLOPES, scores[1], extremes))
    wider = pointwise_widening(predictions)
    return [*found, _shape(predictions, bends, outcome.tolerated_bend(error), wider)]


def judge(tables: Tables, share: float = 1.0) -> None:
    """Add the verdicts, with this share of the usual chance of a false alarm. Centres and subgroups
    get half of it.
    """
    names = [name for name in ("verdicts", "part_verdicts") if name in tables]
    for name in names:
        tables.replace(name, _judged(tables[name], share / len(names)))


def _judged(table: pd.DataFrame, share: float) -> pd.DataFrame:
    # Other seeds and numbers of folds repeat a test. They must not change the first one's verdict.
    draws = [table[name].astype(str).fillna("") for name in ("seed", "folds")]
    own = table.groupby([table.model, table.design, *draws]).p_value.transform("count")
    tests = own.clip(lower=1) * table.groupby("model").design.transform("nunique")
    matters = (table.estimate < table.tolerated_lower) | (table.estimate > table.tolerated_upper)
    off = matters & (table.p_value < share * _FALSE_ALARMS / tests)
    good = (table.lower >= table.tolerated_lower) & (table.upper <= table.tolerated_upper)
    return table.assign(
        verdict=np.select([off, good], ["off", "good"], "unclear"),
        direction=table.direction.where(off, ""),
        needed=table.needed.where(~off & ~good).round(),
    )
