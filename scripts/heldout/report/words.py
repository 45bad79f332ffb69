"""Names for things, and numbers rounded to what their interval supports."""

import math
from collections.abc import Sequence
from typing import Any

from heldout.tables import Row, known

ABSENT = "\N{EN DASH}"
METRICS = {
    "auc": "AUC",
    "auc_fold_mean": "AUC, mean of folds",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "log_loss": "Log loss",
    "oe_ratio": "Observed : expected",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "eavg": "Mean calibration error",
    "e90": "90th centile of calibration error",
    "nagelkerke_r2": "Nagelkerke R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
DESIGNS = {
    "apparent": "Apparent",
    "development": "Split, development part",
    "split": "Split, validation part",
    "cv": "Cross-validation",
    "bootstrap": "Bootstrap-corrected",
    "centre": "Leave one centre out",
}
UPDATES = {"intercept": "new intercept", "logistic": "new intercept and slope", "refit": "refitted"}


def _fixed(value: float, decimals: int) -> str:
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif abs(value) >= 1e7 or decimals > 7:
        text = f"{value:.2e}" if value else "0"
    else:
        text = f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def _decimals(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def number(value: Any, digits: int = 3, most_decimals: int = 99) -> str:
    if not known(value):
        return ABSENT
    return _fixed(value, min(max(_decimals(abs(value), digits), 0), most_decimals))


def count(value: Any) -> str:
    return f"{value:,.0f}" if known(value) else ABSENT


def percent(share: Any) -> str:
    return f"{number(100 * share, 2 if share < 0.1 else 3, 3)}%" if known(share) else ABSENT


def interval(value: Any, lower: Any, upper: Any, most_decimals: int = 99) -> str:
    """The interval's width gets two significant digits, and so sets the decimals of all."""
    if not (known(value) and known(lower) and known(upper)) or lower == upper:
        return number(value, 3, most_decimals)
    reach = min(abs(upper - value), abs(value - lower)) or (upper - lower)
    decimals = min(_decimals(2 * reach, 2), most_decimals)
    value, lower, upper = (_fixed(x, decimals) for x in (value, lower, upper))
    return f"{value} ({lower} to {upper})"


def estimate(row: Row, column: str = "estimate") -> str:
    """A row's estimate with its limits. Measures without units stop at a few decimals."""
    limits = (
        ("lower", "upper")
        if column in ("estimate", "difference")
        else (f"{column}_lower", f"{column}_upper")
    )
    most = 99
    if row.get("metric") not in (None, "rmse", "mae"):
        most = 4 if known(row.get("lower")) or row["metric"] == "brier" else 3
    lower, upper = map(row.get, limits)
    return interval(row.get(column), lower, upper, most)


def p_value(value: Any) -> str:
    if not known(value):
        return ABSENT
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def series(items: Sequence[str], most: int = 8) -> str:
    items = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(text: str, width: int = 34) -> str:
    """Cut from the middle, as long names tend to differ at their ends."""
    text = " ".join(text.split())
    return (
        text if len(text) <= width else f"{text[: width - width // 3 - 1]}…{text[-(width // 3) :]}"
    )
