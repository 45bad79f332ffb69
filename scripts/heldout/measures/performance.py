"""Every measure of one set of predictions: under row weights, or with intervals."""

import math
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, Ints, Z, null_deviance, row_deviance
from heldout.measures.discrimination import auc, delong_influence, fold_mean_auc
from heldout.measures.intervals import chi2_p_value, of_mean, variance
from heldout.measures.lowess import lowess
from heldout.measures.ranked import Ranked, rank
from heldout.measures.recalibration import Recalibration

_RANGES = {"auc": (0, 1), "auc_fold_mean": (0, 1), "brier": (0, 1), "log_loss": (0, np.inf)}
_RANGES |= {"mae": (0, np.inf)}


def measures(
    ranked: Ranked, weights: Floats, fits: Recalibration | None = None
) -> dict[str, float]:
    """The measures that the bootstrap corrects. `weights` are in ranked order."""
    fits = fits or Recalibration(ranked, weights)
    n, error = weights.sum(), ranked.y - ranked.prediction
    mean, squared = weights @ ranked.y / n, (weights * error) @ error / n
    line = {"calibration_intercept": fits.intercept_only[0], "calibration_slope": fits.joint[1]}
    if not ranked.binary:
        spread = weights @ (ranked.y - mean) ** 2 / n
        found = {"rmse": math.sqrt(squared), "mae": weights @ np.abs(error) / n}
        return found | {"r2": 1 - squared / spread if spread else np.nan} | line
    area, deviance = auc(ranked, weights), fits.deviance()
    found = {"auc": area, "brier": squared}
    found["scaled_brier"] = 1 - squared / (mean * (1 - mean)) if 0 < mean < 1 else np.nan
    found |= {
        "log_loss": deviance / (2 * n),
        "oe_ratio": mean / (mean - weights @ error / n or np.nan),
    }
    found |= line | {"emax_logistic": fits.largest_gap(), "dxy": 2 * area - 1}

    # Harrell's indices, as rms::val.prob has them.
    null = n * null_deviance(mean)
    recalibrated = fits.deviance(*(fits.intercept_only if ranked.constant else fits.joint))
    with np.errstate(over="ignore"):
        found["nagelkerke_r2"] = np.expm1((deviance - null) / n) / np.expm1(-null / n)
    found["discrimination_d"] = (null - deviance - 1) / n
    found["unreliability_u"] = (deviance - recalibrated - (1 if ranked.constant else 2)) / n
    found["quality_q"] = found["discrimination_d"] - found["unreliability_u"]
    return found


def influences(ranked: Ranked) -> dict[str, Floats]:
    """The influence values, in the input's order, of the measures that are smooth in the rows."""
    error = ranked.y - ranked.prediction
    squared, spread = error**2, (ranked.y - ranked.y.mean()) ** 2
    explained = of_mean(squared.mean() / spread.mean() * spread - squared) / spread.mean()
    if ranked.binary:
        found = {"auc": delong_influence(ranked), "brier": of_mean(squared)}
        found |= {
            "scaled_brier": explained,
            "log_loss": of_mean(row_deviance(ranked.lp, ranked.y, True) / 2),
        }
        observed, expected = ranked.y.mean(), ranked.prediction.mean() or np.nan
        found["oe_ratio"] = of_mean(ranked.y - observed / expected * ranked.prediction) / expected
    else:
        found = {"rmse": of_mean(squared) / (2 * math.sqrt(squared.mean()) or np.nan)}
        found |= {"mae": of_mean(np.abs(error)), "r2": explained}
    return {name: ranked.unranked(values) for name, values in found.items()}


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float = np.nan

    def limits(self, metric: str) -> tuple[float, float]:
        """Ratios and root mean squares are symmetric on the log scale, as is 1 - R²."""
        margin = Z * math.sqrt(self.variance)
        if metric in ("oe_ratio", "rmse", "r2"):
            size = 1 - self.value if metric == "r2" else self.value
            factor = math.exp(min(margin / size, 700)) if size > 0 else np.nan
            if metric == "r2":
                return 1 - size * factor, 1 - size / factor
            return size / factor, size * factor
        low, high = _RANGES.get(metric, (-np.inf, np.inf))
        lower, upper = np.clip([self.value - margin, self.value + margin], low, high)
        return float(lower), float(upper)


def assess(
    lp: Floats, y: Floats, binary: bool, patient: Ints | None = None, fold: Ints | None = None
) -> dict[str, Estimate]:
    """Every measure of predictions for rows that have both outcomes, or a varying one."""
    ranked, ones = rank(lp, y, binary), np.ones(len(y))
    fits = Recalibration(ranked, ones)
    values = measures(ranked, ones, fits)
    variances = {name: variance(v, patient) for name, v in influences(ranked).items()}
    line = fits.variances(None if patient is None else patient[ranked.order])
    variances |= dict(zip(("calibration_intercept", "calibration_slope"), line, strict=True))
    if binary:
        if fold is not None:
            area, influence = fold_mean_auc(lp, y, fold)
            values = {"auc": values["auc"], "auc_fold_mean": area} | values
            variances["auc_fold_mean"] = variance(influence, patient)
        gap = np.abs(ranked.prediction - lowess(ranked))
        e50, e90 = np.quantile(gap, [0.5, 0.9])
        values |= {"eavg": gap.mean(), "e50": e50, "e90": e90, "emax": gap.max()}
        # The tests take rows as independent.
        for index, df in (("discrimination_d", 1), ("unreliability_u", 2 - ranked.constant)):
            chi2 = values[index] * len(y) + df if patient is None else np.nan
            values |= {f"{index}_chi2": chi2, f"{index}_p_value": chi2_p_value(chi2, df)}
    return {name: Estimate(float(v), variances.get(name, np.nan)) for name, v in values.items()}
