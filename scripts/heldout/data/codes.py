"""Values that people use to mean "missing", without having said so."""

import re

import numpy as np

from heldout.data.table import Column, level_key

_NUMBER = re.compile(r"-?9{2,}[78]?|-[1789]|-?(7{2,}|8{2,})")
_WORDS = re.compile(
    r"#?n\.?/?a|null|-+|\?+|missing|unknown|refused|no answer|(don't|do not) know"
    r"|not (applicable|available|known|recorded|measured|stated|done)"
)


def means_missing(text: str) -> bool:
    return bool(_WORDS.fullmatch(level_key(text)))


def suspects(column: Column) -> list[str]:
    """Levels such as n/a; or an extreme number that is spelt like a code, and stands apart."""
    if column.levels is not None:
        return list(filter(means_missing, column.levels))
    values, found = column.values, []
    for value in {np.fmin.reduce(values), np.fmax.reduce(values)}:
        if _NUMBER.fullmatch(column.text(value)):
            rest = values[(values != value) & ~np.isnan(values)]
            if len(rest) and np.ptp(rest) > 0:
                gap = np.abs(rest - value).min()
                if (value < 0 <= rest.min() and np.ptp(rest) > 1) or gap > max(
                    0.25 * np.ptp(rest), 1
                ):
                    found.append(column.text(value))
    return sorted(found)
