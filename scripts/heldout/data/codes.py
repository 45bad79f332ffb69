"""Numbers and dates that may stand for "missing", told by where they lie among the rest."""

import re

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.table import Column
from heldout.words import exact

_CODE = re.compile(r"-?([6-9]|9+[6-8]|9{2,}(\.9+)?|9\.9+|77+|88+|666+|555+)|-9+\d|99+\d")
# The most codes that one end of a column is taken to have.
_MOST_CODES = 6
_NINES = (-999, -99, 99, 99.9, 999, 999.9, 9999)
_YEAR = re.compile(r"(?<![\d.])\d{4}(?!\d)|(?<=\.)\d{4}(?!\d)")
# No study has a date outside these years.
_REAL_YEARS = range(1801, 2099)


def suspected_codes(values: Floats) -> list[float]:
    """Return the numbers that look like codes for missing, in increasing order."""
    values = values[np.isfinite(values)]
    if not len(values) or not _may_hold_codes(values):
        return []
    distinct, counts = np.unique(values, return_counts=True)
    codes = _spikes(distinct, counts)
    high = _apart(distinct, counts, 1) or _far_off(distinct, counts, 1)
    distinct, counts = distinct[: len(distinct) - len(high)], counts[: len(counts) - len(high)]
    low = (
        _negative(distinct, counts)
        or _apart(-distinct[::-1], counts[::-1], -1)
        or _far_off(-distinct[::-1], counts[::-1], -1)
    )
    codes += low + _zero(distinct[len(low) :], counts[len(low) :]) + high
    # One code can hide another, as 9999 hides 99.
    hidden = suspected_codes(values[~np.isin(values, codes)]) if codes else []
    return sorted({*codes, *filter(is_plain_code, hidden)})


def is_plain_code(value: float) -> bool:
    """Return whether it is spelt as few real values are: -96 or 999, but not 7 or 88."""
    return (value <= -9 or value >= 99) and _is_code(value)


def is_code_beyond(value: float, low: float, high: float) -> bool:
    """Return whether a new patient's value is a code, beside development data from low to high."""
    is_far = max(low - value, value - high) > high - low
    if value < 0 <= low:
        return is_plain_code(value) or (value in range(-9, 0) and (low >= 1 or is_far))
    return is_far and (is_plain_code(value) or (value == 9 and high <= 2))


def _may_hold_codes(values: Floats) -> bool:
    """Return False for most columns of measurements, without sorting them."""
    low, high = float(values.min()), float(values.max())
    if low.is_integer() or high.is_integer() or _is_code(low) or _is_code(high):
        return True
    return any(low < code < high and (values == code).any() for code in _NINES)


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(exact(value)))


def _apart(distinct: Floats, counts: Ints, sign: int) -> list[float]:
    """The largest values, if they are spelt like codes and a hole lies below them."""
    most = 0
    while (
        most < min(_MOST_CODES, len(distinct) - 2)
        and distinct[-1 - most] > 0
        and _is_code(distinct[-1 - most])
    ):
        most += 1
    for size in range(most, 0, -1):
        codes, rest, rows = distinct[-size:], distinct[:-size], counts[-size:].sum()
        gap, has_nines = codes[0] - rest[-1], set(exact(codes[-1])) <= {"9", "."}
        # A true tail thins out, so it never piles up rows beyond a hole that is as wide as the
        # stretch which holds as many rows before it.
        stretch = rest[-1] - np.repeat(rest, counts[:-size])[-max(rows, 5) :].min()
        piled = counts[-size:].max() >= 4 and gap > max(stretch, 1.5 * np.diff(rest[-4:]).max())
        likely = has_nines and (codes[-1] > 9 or counts[-size:].max() > 2)
        # A single digit is real if it continues the values, or if it is common and is not 9.
        if codes[-1] <= 9 and (gap == 1 or (not has_nines and rows > counts.sum() / 5)):
            continue
        if (piled and likely) or gap >= np.ptp(rest) * (1 if likely else 3):
            return (sign * codes).tolist()
    return []


def _far_off(distinct: Floats, counts: Ints, sign: int) -> list[float]:
    """Return the largest values, however spelt, if they are whole, repeat, and lie far away."""
    for size in range(min(_MOST_CODES, len(distinct) - 10), 0, -1):
        codes, rest = distinct[-size:], distinct[:-size]
        is_far = codes[0] - rest[-1] > 3 * (rest[-1] - rest[0])
        # Provider numbers may lie far apart too, but they are of one size.
        is_larger = codes[0] > max(3 * rest[-1], 0)
        if is_far and is_larger and counts[-size:].max() >= 3 and not (codes % 1).any():
            return (sign * codes).tolist()
    return []


def _spikes(distinct: Floats, counts: Ints) -> list[float]:
    """Return codes such as 99 that lie among real values, but far outnumber their neighbours."""
    spikes: list[float] = []
    if distinct[-1] == 100:  # percentages do pile up on 99
        return spikes
    for code, place in zip(_NINES, np.searchsorted(distinct, _NINES).tolist(), strict=True):
        if len(distinct) >= 20 and 0 < place < len(distinct) - 1 and distinct[place] == code:
            neighbours = np.r_[counts[max(place - 5, 0) : place], counts[place + 1 : place + 6]]
            if counts[place] >= 3 * neighbours.max() + 4:
                spikes.append(float(code))
    return spikes


def _negative(distinct: Floats, counts: Ints) -> list[float]:
    """A few negative codes in a column that has no other negative value."""
    size = int((distinct < 0).sum())
    codes, rest = distinct[:size], distinct[size:]
    if (
        not size
        or len(rest) < 2
        or not all(code in range(-9, 0) or _is_code(code) for code in codes)
    ):
        return []
    if codes[-1] != -1 or rest[0] != 0 or (rest % 1).any() or codes[0] < (-9 if size > 3 else -6):
        return codes.tolist() if counts[:size].sum() > 1 or rest[0] >= 1 or codes[0] < -8 else []
    # Whole numbers run on through 0. A change thins out smoothly there, and a count piles up on 0.
    if len(rest) == 2:
        return codes.tolist() if size == 1 and 12 < 6 * counts[0] < counts[1:].min() else []
    return codes.tolist() if size == 1 and counts[1] > counts[2:].max() and len(rest) > 3 else []


def _zero(distinct: Floats, counts: Ints) -> list[float]:
    """Return [0] for zeros in a measurement that comes nowhere near them, as no insulin does.

    Where zero is a real amount, as of cigarettes, small amounts occur too.
    """
    if len(distinct) < 7 or distinct[0] != 0 or _are_logarithms(distinct[1:]):
        return []
    rest = np.repeat(distinct[1:], counts[1:])
    # Even one zero moves a fit if it lies this many standard deviations below all other values.
    if counts[0] <= len(rest) / 20 and rest[0] > 5 * rest.std():
        return [0.0]
    if len(distinct) < 15 or counts[0] < 3:
        return []
    fifth_centile, lower, median, upper = np.quantile(rest, [0.05, 0.16, 0.5, 0.84])
    spread = (upper - lower) / 2
    if counts[0] < len(rest) and median > 3.5 * spread and rest[0] > max(spread, median / 4):
        return [0.0]
    # A skewed measurement is bell-shaped on the log scale, so its lower tail ends well above zero.
    step = np.median(np.diff(distinct[1:12]))
    ends_above_zero = fifth_centile > 0.27 * median and rest[0] > max(4 * step, median / 20)
    # A dose may have a few high values too, but the bulk of its values trail off towards zero.
    is_skewed = rest[-1] - median > median - rest[0] and upper - median > 0.85 * (median - lower)
    # These zeros are no outliers, so a few of them may well be real, and hardly move a fit.
    enough_rows = counts[0] >= max(8, len(rest) / 20) and len(rest) >= max(40, counts[0] / 2)
    return [0.0] if ends_above_zero and is_skewed and enough_rows else []


def _are_logarithms(positive: Floats) -> bool:
    """Return whether these are natural logarithms of whole numbers, among which 0 is log 1."""
    # Above 10, the digits that a file keeps no longer show whether the number was whole.
    amounts = np.exp(positive[positive < 10])
    return len(amounts) >= 8 and bool((np.abs(amounts - amounts.round()) < 0.02).mean() > 0.9)


def placeholder_dates(column: Column) -> list[str]:
    """Return the dates of a column that may stand for "unknown", such as 2999-01-01.

    They have an impossible year, or they are a few dates that lie decades from all the others.
    """
    positions, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
    texts = np.array([column.text(position) for position in positions], object)
    years = np.array([int(year[0]) if (year := _YEAR.search(text)) else -1 for text in texts], int)
    texts, counts, years = texts[years >= 0], counts[years >= 0], years[years >= 0]
    suspect = (years < _REAL_YEARS.start) | (years >= _REAL_YEARS.stop)
    for sign in (1, -1):
        order = np.flatnonzero(~suspect)[np.argsort(sign * years[~suspect], kind="stable")]
        for size in range(min(_MOST_CODES, len(order) - 10), 0, -1):
            gap = abs(years[order[-size]] - years[order[-size - 1]])
            span = abs(years[order[-size - 1]] - years[order[0]])
            is_round = all(map(_is_turn_of_year, texts[order[-size:]]))
            if gap >= max(20, 2 * span) or (gap >= 10 and is_round and counts[order[-1]] >= 3):
                suspect[order[-size:]] = True
                break
    return list(texts[suspect])


def _is_turn_of_year(date: str) -> bool:
    """Return whether it is 1 January, or 30 or 31 December, as the origins of calendars are."""
    return set(map(int, re.findall(r"\d+", _YEAR.sub("", date)))) <= {0, 1, 12, 30, 31}
