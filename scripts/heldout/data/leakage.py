"""Find the columns that are only known once the outcome is, and so can't be predictors.

Such a column restates the outcome, is filled in for one outcome alone, or belongs to another
endpoint of the same follow-up. Most of that shows in the data, whatever the column is called.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.data.association import commonest, likelihood_ratio
from heldout.data.endings import indicators_that_divide, missing_after_follow_up
from heldout.data.monotone import SortedResponse, monotone_relation
from heldout.data.other_endpoints import is_follow_up, pairs_that_span, status_columns, tracks_time
from heldout.data.outcome_checks import event_rows
from heldout.outcomes.outcome import MOST_CODES
from heldout.table import Column

# The patterns are so strong that this many rows with the event, and as many without, show them.
_MOST_ROWS = 2000
_MOST_LEVELS = 20
_RESTATES = "it is the outcome in other codes or units"
_GROUPED = "the outcome is a grouping of its values"
_FOLLOW_UP = "it looks like follow-up time, which is not known in advance"
_RECORDED_LATER = "it is missing for all whose follow-up ended early, so it was recorded later"
# Everyone is alive at the moment of prediction, so no record of the patient's death is a predictor.
_NAMED_DEATH = re.compile(
    r"(death|died|dead|deceased)([ _.]?(status|event|flag|cause|reason|ind))?"
    r"|(cause|reason)[ _.]?(of)?[ _.]?death|vital[ _.]?status|dth(fl|caus)"
    r"|(os|pfs|dfs|rfs|efs|dss)[ _.]?(status|event|cnsr|censor)|cnsr",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Leak:
    """Why a column is only known once the outcome is."""

    reason: str
    # Whether the evidence is enough to question a predictor that a formula names on purpose.
    certain: bool = False


@dataclass(frozen=True)
class Endpoint:
    """The outcome of an analysis, with a value for every row of the file."""

    name: str
    outcome: Column
    event: str | None
    time_name: str | None
    time: Floats | None


@dataclass(frozen=True)
class _Division:
    """The rows on one side of the outcome, and the words for the patients on either side."""

    inside: Flags
    inside_words: str
    outside_words: str

    @property
    def sides(self) -> list[tuple[Flags, str]]:
        """Return the rows on each side, with the words for those patients."""
        return [(self.inside, self.inside_words), (~self.inside, self.outside_words)]


def find_leaks(
    columns: Mapping[str, Column], endpoint: Endpoint, rows: Ints, file_order: list[str]
) -> dict[str, Leak]:
    """Return the reason for each of the columns that these rows show to give the outcome away."""
    outcome = endpoint.outcome.take(rows)
    has_event = endpoint.time is not None or endpoint.event or len(outcome.present()) == 2
    is_event = event_rows(outcome, endpoint.event) if has_event else None
    chosen = _some_rows(np.zeros(len(rows), bool) if is_event is None else is_event)
    rows, outcome = rows[chosen], outcome.take(chosen)
    is_event = None if is_event is None else is_event[chosen]
    columns = {name: column.take(rows) for name, column in columns.items()}
    # Bonferroni's correction, roughly: the threshold of χ² rises by 2 log(number of tests).
    threshold = 19 + 2 * np.log(max(len(columns), 1))
    ending = outcome.values if is_event is None else 1.0 * is_event

    divisions = [] if is_event is None else _divisions(outcome, is_event)

    leaks, times = {}, {}
    for name, column in columns.items():
        if is_follow_up(name, column, ending, endpoint.name, endpoint.time is not None):
            leaks[name], times[name] = Leak(_FOLLOW_UP), column.values
        elif _restates_outcome(column, outcome.values):
            leaks[name] = Leak(_RESTATES)
        elif is_event is not None and _is_grouped_into(column, is_event):
            leaks[name] = Leak(_GROUPED)
        else:
            for division in divisions:
                leak = _filled_on_one_side(column, division, threshold)
                if leak := leak or _constant_on_one_side(name, column, division, threshold):
                    leaks[name] = leak
                    break
    leaks = _functions_of(columns, ending, "the outcome") | leaks
    if is_event is None:
        return leaks
    leaks = _kinds_of_ending(columns, divisions, threshold) | leaks
    # With no data.time, a column that looks like follow-up stands in for it.
    if endpoint.time is not None and endpoint.time_name is not None:
        time = endpoint.time[rows]
        times = {endpoint.time_name: time}
        leaks = _functions_of(columns, time, f"the time '{endpoint.time_name}'") | leaks
        for name in missing_after_follow_up(columns, time, is_event, threshold):
            leaks.setdefault(name, Leak(_RECORDED_LATER))
    for time_name, time in list(times.items())[:3]:
        pairing = _offset(file_order, time_name, endpoint.name)
        leaks |= _other_endpoints(columns, time_name, time, is_event, file_order, pairing)
    for name in filter(_NAMED_DEATH.fullmatch, columns.keys() - leaks.keys()):
        leaks[name] = Leak("its name says that it records how follow-up ended")
    return leaks


def _some_rows(is_event: Flags) -> Ints:
    """Return the positions of a limited number of rows with the event, and of rows without."""
    groups = np.flatnonzero(is_event), np.flatnonzero(~is_event)
    return np.sort(np.concatenate([group[:: len(group) // _MOST_ROWS + 1] for group in groups]))


def _divisions(outcome: Column, is_event: Flags) -> list[_Division]:
    """Return the event against the rest and, if follow-up has more endings, each of those."""
    divisions = [_Division(is_event, "with the event", "without the event")]
    if len(other_endings := np.unique(outcome.values[~is_event])) > 1:
        for ending in other_endings[:MOST_CODES]:
            text = outcome.text(ending)
            divisions.append(
                _Division(
                    outcome.values != ending,
                    f"whose outcome is not '{text}'",
                    f"whose outcome is '{text}'",
                )
            )
    return [division for division in divisions if 0 < division.inside.mean() < 1]


def _functions_of(columns: Mapping[str, Column], response: Floats, words: str) -> dict[str, Leak]:
    """Return the columns that are monotone in the outcome or the time, which `words` name."""
    in_order = SortedResponse.of(response)
    # This is stricter than Bonferroni's rule, as one of many real markers may separate a few rows.
    least_evidence = 20 + 4 * np.log(max(len(columns), 1))
    return {
        name: Leak(f"it {relation} {words}")
        for name, column in columns.items()
        if (relation := monotone_relation(column, in_order, least_evidence))
    }


def _kinds_of_ending(
    columns: Mapping[str, Column], divisions: list[_Division], threshold: float
) -> dict[str, Leak]:
    """Return the indicators of the causes of the event, or of the other ways follow-up ended."""
    return {
        name: Leak(f"it is one of several indicators that divide up the patients {words}")
        for division in divisions
        for side, words in division.sides
        for name in indicators_that_divide(columns, side, threshold)
    }


def _offset(file_order: list[str], time_name: str, status_name: str) -> int:
    """Return how many columns after the time its status stands, or 1 if either is derived."""
    if time_name in file_order and status_name in file_order:
        return file_order.index(status_name) - file_order.index(time_name)
    return 1


def _other_endpoints(
    columns: Mapping[str, Column],
    time_name: str,
    time: Floats,
    is_event: Flags,
    file_order: list[str],
    offset: int,
) -> dict[str, Leak]:
    """Return the times that end with the same follow-up as `time` does, and their statuses."""
    leaks: dict[str, Leak] = {}
    for later, earlier in pairs_that_span(columns, time):
        leaks[later] = Leak(
            f"its difference from '{earlier}' amounts to '{time_name}', so it is only known after "
            "follow-up"
        )
    shuffled = time[np.random.default_rng(0).permutation(len(time))]
    for name, column in columns.items():
        if name == time_name or column.levels is not None:
            continue
        if not (match := tracks_time(column.values, time, shuffled, is_event)):
            continue
        leaks[name] = Leak(
            f"it {match.evidence} '{time_name}', so it is only known after follow-up",
            match.certain,
        )
        place = file_order.index(name) + offset if name in file_order else -1
        beside = file_order[place] if 0 <= place < len(file_order) else None
        if len(leaks) <= 20:
            in_same_unit = column.values / match.unit
            for status in status_columns(columns, name, in_same_unit, time, beside):
                reason = (
                    f"it says how the follow-up in '{name}' ended, which is not known in advance"
                )
                leaks.setdefault(status, Leak(reason))
    return leaks


def _restates_outcome(column: Column, outcome: Floats) -> bool:
    """Return whether it is the outcome in other codes or units, beyond any chance."""
    seen = ~np.isnan(column.values + outcome)
    x, y = column.values[seen], outcome[seen]
    if len(x) < 20 or (x[y == y[0]] != x[0]).any() or (share := (x == x[0]).mean()) == 1:
        return False
    if (y == y[0]).sum() > 1 and len(codes := np.unique(y)) <= 2 * MOST_CODES:
        log_chance = len(x) * (share * np.log(share) + (1 - share) * np.log1p(-share))
        return log_chance < -20 and all(len(np.unique(x[y == code])) == 1 for code in codes)
    with np.errstate(all="ignore"):  # cleaning refuses infinite values later
        x, y = x - x.mean(), y - y.mean()
        return column.levels is None and bool((x @ y) ** 2 > 0.9999 * (x @ x) * (y @ y))


def _is_grouped_into(column: Column, is_event: Flags) -> bool:
    """Return whether each of a few levels goes with one outcome alone, beyond any chance."""
    if column.levels is None and len(set(column.values[:50].tolist())) > _MOST_LEVELS:
        return False
    seen = ~np.isnan(column.values)
    values, is_event = column.values[seen], is_event[seen]
    with_event, without = np.unique(values[is_event]), np.unique(values[~is_event])
    levels = len(with_event) + len(without)
    if not 3 <= levels <= _MOST_LEVELS or len(np.intersect1d(with_event, without)):
        return False
    # Each level could have gone either way, which multiplies the chance of a perfect fit by 2.
    return likelihood_ratio(is_event, is_event) / 2 > 20 + levels * np.log(2)


def _filled_on_one_side(column: Column, division: _Division, threshold: float) -> Leak | None:
    """Return a leak if the column is empty for all the patients on one side of the outcome."""
    filled = ~np.isnan(column.values)
    if filled.all():
        return None
    for side, words in division.sides:
        share = filled[side].mean()
        is_one_sided = share >= 0.25 and filled[~side].mean() <= 0.02 * share
        if is_one_sided and likelihood_ratio(filled, side) > threshold:
            return Leak(f"it is filled in only for patients {words}", certain=True)
    return None


def _constant_on_one_side(
    name: str, column: Column, division: _Division, threshold: float
) -> Leak | None:
    """Return a leak if all the patients on one side of the outcome share a placeholder."""
    values, inside = column.values, division.inside
    filled = ~np.isnan(values)
    inside_values, outside_values = values[inside & filled], values[~inside & filled]
    # The first rows rule out most columns of a wide file.
    if 0 < len(set(inside_values[:20].tolist())) <= 2:
        marker = commonest(inside_values)
        marked = values == marker
        is_exclusive = min(marked[inside].mean(), inside[marked].mean()) >= 0.98
        if is_exclusive and likelihood_ratio(marked, inside) > threshold:
            text = column.text(marker)
            return Leak(f"it is '{text}' for patients {division.inside_words}, and no others")
    if not 0 < len(set(outside_values[:20].tolist())) <= 2:
        return None
    placeholder = commonest(outside_values)
    differs = filled & (values != placeholder)
    if len(np.unique(values[differs])) > 1 or re.search("(?i)death|died|dead", name):
        is_one_sided = differs[inside].mean() >= 0.3
        is_one_sided &= differs[~inside].mean() <= (0.01 if column.levels else 0)
    else:
        # A yes/no sign that occurs only with the event may be a real, very specific predictor.
        is_one_sided = differs[inside].mean() >= 0.7 and not differs[~inside].any()
        is_one_sided &= len(outside_values) >= 50
    if is_one_sided and likelihood_ratio(differs, inside) > threshold:
        return Leak(
            f"it is '{column.text(placeholder)}' for patients {division.outside_words}, and has "
            f"other values only for those {division.inside_words}"
        )
    return None
