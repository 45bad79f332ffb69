"""Texts and labelled codes that plainly stand for "missing"."""

import re

from heldout.arrays import Floats
from heldout.table import level_key

_NO_VALUE = re.compile(r"#?n\.?/?a|null|nan|\?+|'-+|not[ _]available")
_WORDS = re.compile(
    r"-+|missing|unknown|unk|n[./]?k|refused|no answer|(don't|do not) know"
    r"|not[ _](applicable|known|recorded|reported|measured|evaluated|stated|done)"
)
_BRACKETED = re.compile(r"\[(.*)\]|<(.*)>|\((.*)\)")
_REMARK = re.compile(r"\[[^\W\d][^\d\]]*\]")


def is_no_value(text: str) -> bool:
    """Return whether it is a mark that programs and people put in an empty cell.

    "Unknown" may be an answer. In brackets, as "[Unknown]", it is such a mark.
    """
    spelling = level_key(text)
    if bracketed := _BRACKETED.fullmatch(spelling):
        return means_missing("".join(bracketed.groups("")))
    return bool(_NO_VALUE.fullmatch(spelling))


def means_missing(text: str) -> bool:
    """Return whether it is a mark for an empty cell, or an answer such as "Unknown"."""
    return is_no_value(text) or bool(_WORDS.fullmatch(level_key(text)))


def levels_without_value(levels: list[str]) -> list[str]:
    """Return the levels that seem to mark an empty cell, judged beside the column's other levels.

    Any remark in square brackets is one, unless every level has brackets. So is a run of dashes,
    unless it belongs to a scale such as --, -, + and ++.
    """
    all_bracketed = all(level.startswith("[") for level in levels)
    is_scale = any("+" in level for level in levels)
    return [
        level
        for level in levels
        if is_no_value(level)
        or (_REMARK.fullmatch(level) and not all_bracketed)
        or (re.fullmatch("--+", level) and not is_scale)
    ]


def labelled_gaps(labels: dict[float, str], others: Floats) -> list[float]:
    """The labelled codes of a measurement that are no measurements, whatever their language.

    `others` are its distinct unlabelled values. The label on the end of a scale lies next to them.
    """
    found = [code for code, label in labels.items() if means_missing(label)]
    if len(others) > 1:
        low, high = others.min(), others.max()
        reach = max((high - low) / 2, 1)
        found += [code for code in labels if code < 0 <= low or code > high + reach]
    return sorted(set(found))
