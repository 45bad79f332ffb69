"""The rules by which the report judges calibration."""

from heldout.report.results import Results, key_of
from heldout.tables import Row, known

# A calibration slope or an observed : expected ratio outside these limits is called out.
LOW, HIGH = 0.8, 1.25
# And so is a continuous outcome's mean error, beyond this share of the RMSE.
SHIFT = 0.25


def predicts_a_constant(results: Results, model: str) -> bool:
    """Then the slope of held-out predictions shows only how the folds' means differ."""
    return not results.stored_models[model]["terms"]


def level_metric(results: Results) -> str:
    return "oe_ratio" if results.binary else "calibration_intercept"


def level_rule(results: Results) -> str:
    if results.binary:
        return f"observed : expected outside {LOW} to {HIGH}"
    return f"mean error over {SHIFT:.0%} of the RMSE"


def level_fault(row: Row, rmse: float) -> str:
    """Whether predictions are too high or too low on average, by a row of `level_metric`."""
    low, high = (LOW, HIGH) if row["metric"] == "oe_ratio" else (-SHIFT * rmse, SHIFT * rmse)
    if not known(row["estimate"]) or low <= row["estimate"] <= high:
        return ""
    return "too high overall" if row["estimate"] < low else "too low overall"


def slope_fault(row: Row) -> str:
    if not known(row["estimate"]) or LOW <= row["estimate"] <= HIGH:
        return ""
    return "too extreme" if row["estimate"] < LOW else "too close to the average"


def curve_departs(results: Results, key: Row) -> bool:
    """Whether the curve is off the diagonal by more than chance, and by enough to matter."""
    key = key_of(key["model"], key["design"], key["cohort"])
    curve, size = results.leading("calibration_curve", **key), results.measure(key, "brier")
    off = sum(row["predicted"] < row["lower"] or row["predicted"] > row["upper"] for row in curve)
    if not results.binary or 3 * off <= len(curve):
        return False
    rate = size["events"] / size["n"]
    return bool(results.value(key, "eavg") > 0.1 * min(rate, 1 - rate))


def calibration_faults(results: Results, key: Row) -> list[str]:
    level = level_fault(results.measure(key, level_metric(results)), results.value(key, "rmse"))
    if predicts_a_constant(results, key["model"]):
        return [level] if level else []
    faults = list(filter(None, [slope_fault(results.measure(key, "calibration_slope")), level]))
    return faults or ["off in part of their range"] * curve_departs(results, key)
