"""Riley's minimum sample sizes for developing a model (Stat Med 2019;38:1262 and 1276).

Each function gives the number of patients that each criterion asks for.
"""

import math
from collections.abc import Callable

from heldout.arrays import Z

_SHRINKAGE = 0.9
_OPTIMISM = 0.05


def most_cox_snell(prevalence: float) -> float:
    return 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2


def binary_criteria(r2: float, parameters: int, prevalence: float) -> dict[str, int]:
    """`r2` is the Cox-Snell R² that the model is expected to reach."""

    def needed(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    return {
        "shrinkage": needed(_SHRINKAGE),
        "optimism": needed(r2 / (r2 + _OPTIMISM * most_cox_snell(prevalence))),
        "mean": math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)),
    }


def continuous_criteria(r2: float, parameters: int, mean: float, sd: float) -> dict[str, int]:
    """`r2` is the adjusted R² that the model is expected to reach."""

    def shrinks_little(n: int) -> bool:
        apparent = (r2 * (n - parameters - 1) + parameters) / (n - 1)
        return 1 + (parameters - 2) / (n * math.log(1 - apparent)) >= _SHRINKAGE

    criteria = {
        "shrinkage": _smallest(shrinks_little, parameters + 2),
        "optimism": math.ceil(1 + parameters * (1 - r2) / _OPTIMISM),
        "residual_sd": 234 + parameters,
    }
    # A margin of 10% of the mean says nothing for an outcome that is centred near zero. With 234
    # degrees of freedom or more, the normal quantile serves for Student's.
    if abs(mean) > sd / 2:
        margin = 0.1 * abs(mean) / Z
        criteria["mean"] = math.ceil(sd**2 * (1 - r2) / margin**2)
    return criteria


def _smallest(holds: Callable[[int], bool], start: int) -> int:
    low, high = start - 1, start
    while not holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
