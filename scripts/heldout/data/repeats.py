"""Tell from the data whether rows that share a value are one patient.

Two rows of a patient agree in their other values. So do two rows of the same age, but no more than
rows of neighbouring ages do, and two rows of a site or a diagnosis hardly agree at all. Pairs of
rows with the same value are therefore compared with pairs that have neighbouring values. A file
may be numbered after sorting, and patients may share little but their outcomes. So it is also
enough that the outcome is correlated within the groups, if the column is named like an id or if
another column numbers each group's visits.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Ints
from heldout.data.association import intraclass_correlation
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.table import Column

_FEWEST_GROUPS = 8
_MOST_PAIRS = 3000
_MOST_CANDIDATES = 100
_MOST_WITNESSES = 60
# Past this many rows, a group is more often a site than a patient.
_LARGE_GROUP = 15
# A name never decides, but it lowers the evidence that is needed.
is_named_like_id = re.compile(
    r"(?i:(^|[\W_])(id|mrn|pid|ptid|u?subj(ect)?(id)?|patid|seqn|casenr)($|[\W_\d]))|[a-z]I[Dd]$"
    r"|(?i:^(patient|participant|person|record|case|rand)[\W_]?(id|no|nr|num|number|code)?$)"
).search
is_named_like_centre = re.compile(
    r"(site|cent(re|er)|facility|hospital|clinic|school)[\W_]?(id|no|code)?", re.IGNORECASE
).fullmatch


@dataclass(frozen=True)
class Likeness:
    """How far paired rows agree in each column: 0 is as by chance, and 1 is always."""

    shares: dict[str, float]
    # The columns in which that is beyond doubt, and in which it is likely; the most alike first.
    certain: list[str]
    likely: list[str]

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.shares.values()))) if self.shares else 0.0


@dataclass(frozen=True)
class Repeats:
    column: str
    groups: int
    rows: int
    # The share of the rows whose value another row has too.
    share: float
    # Whether it is no id, but a measurement that betrays rows which are copies of each other.
    measured: bool
    likeness: Likeness


def likeness(columns: dict[str, Column], first: Ints, second: Ints, control: Ints) -> Likeness:
    """Whether each row of `first` is more like its row of `second` than its row of `control`."""
    shares, strength = {}, {}
    for name, column in columns.items():
        values = column.values[np.array([first, second, control])]
        values = values[:, ~np.isnan(values).any(axis=0)]
        if column.levels is None:  # as ranks, so that no outlier counts for much
            values = pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape)
            distance = (values[1:] - values[0]) ** 2
            by_chance = 2 * values.var() if values.size else 0.0
        else:
            distance = 1.0 * (values[1:] != values[0])
            counts = np.unique(values, return_counts=True)[1]
            by_chance = 1 - ((counts / max(values.size, 1)) ** 2).sum()
        # A column that runs along with the values compared can't tell same from neighbouring.
        if values.shape[1] < 3 or distance[1].mean() <= 0.3 * by_chance:
            continue
        gain: Floats = distance[1] - distance[0]
        shares[name] = float(np.clip(gain.mean() / max(by_chance, distance[1].mean()), 0, 1))
        strength[name] = gain.mean() * len(gain) ** 0.5 / max(gain.std(), 1e-12)
    names = sorted(shares, key=lambda name: -shares[name])
    return Likeness(shares, *([name for name in names if strength[name] > z] for z in (3.5, 2)))


def repeated_patients(
    variables: Variables, rows: Ints, outcome: str, skip: set[str]
) -> list[Repeats]:
    """The columns that behave as a patient id among these rows, the likeliest first."""
    witnesses: dict[str, Column] = {}
    found = []
    for name, values, measured in _candidates(variables, rows, skip):
        first, second, control = (rows[part] for part in _pairs(values))
        witnesses = witnesses or witness_columns(variables, outcome)
        sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        others = {
            other: column
            for other, column in witnesses.items()
            if other != name and not (column.levels and len(column.levels) == len(sizes))
        }
        alike = likeness(others, first, second, control)
        is_patient = _is_patient(name, alike, outcome, sizes, measured)
        if not is_patient and not measured:
            # Only the outcome counts here, since a physician's patients also share a site.
            correlation, z = intraclass_correlation(witnesses[outcome].values[rows], values)
            visits = (column.values[rows] for other, column in others.items() if other != outcome)
            alike = Likeness({outcome: correlation}, [outcome], [outcome])
            is_patient = correlation > 0.15 and z > 4 and not is_named_like_centre(name)
            is_patient = is_patient and (
                is_repeating_id(name, values)
                or (len(sizes) >= 20 and any(_numbers_visits(each, values) for each in visits))
            )
        if is_patient:
            found.append(
                Repeats(
                    name,
                    len(sizes),
                    int(sizes.sum()),
                    sizes[sizes > 1].sum() / len(rows),
                    measured,
                    alike,
                )
            )
    return sorted(
        found, key=lambda r: (not is_named_like_id(r.column), -round(r.likeness.mean, 1), -r.groups)
    )


def is_repeating_id(name: str, values: Floats) -> bool:
    """Return whether the column is named like an id, and its values repeat in small groups."""
    if not is_named_like_id(name) or is_named_like_centre(name):
        return False
    sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return bool((sizes > 1).sum() >= _FEWEST_GROUPS and sizes @ sizes <= _LARGE_GROUP * sizes.sum())


def _numbers_visits(values: Floats, groups: Floats) -> bool:
    """Return whether no group has the same value twice, although by chance many would."""
    pairs = pd.DataFrame({"group": groups, "value": values}).dropna()
    sizes, shares = pairs.group.value_counts(), pairs.value.value_counts(normalize=True)
    by_chance = sizes @ (sizes - 1) / 2 * (shares @ shares)
    return bool(by_chance > 15 and len(shares) < len(sizes) and not pairs.duplicated().any())


def _is_patient(name: str, alike: Likeness, outcome: str, sizes: Ints, measured: bool) -> bool:
    strong = [other for other in alike.certain if alike.shares[other] > 0.5]
    large = sizes @ sizes / sizes.sum() > _LARGE_GROUP
    if measured:
        return alike.mean > 0.9 and len(strong) > 2
    if is_named_like_id(name) and not is_named_like_centre(name):
        if large:
            return bool(strong) and alike.mean > 0.25
        return any(alike.shares[other] > 0.15 for other in alike.likely)
    if large or len(sizes) < 20 or is_named_like_centre(name):
        return alike.mean > 0.7 and len(strong) > 2
    return (outcome in strong and len(alike.shares) > 1 and alike.mean > 0.1) or (
        alike.mean > 0.4 and len(strong) > 1
    )


def witness_columns(variables: Variables, outcome: str) -> dict[str, Column]:
    """The outcome and, of the file's other columns, as many as are worth comparing."""
    names = list(variables.raw.columns)
    names = names[:: len(names) // _MOST_WITNESSES + 1]
    found = {name: column for name in names if (column := variables.glance(name))}
    sources = variables.sources([outcome])
    return {n: c for n, c in found.items() if n not in sources} | {outcome: variables[outcome]}


def _candidates(
    variables: Variables, rows: Ints, skip: set[str]
) -> Iterator[tuple[str, Floats, bool]]:
    """Each column with enough repeated values, and whether it is a measurement."""
    names = sorted(variables.raw.columns.keys() - skip, key=lambda n: (not is_named_like_id(n), n))
    measurements = 0
    for name in names[:_MOST_CANDIDATES]:
        head = variables.raw.columns[name].cells[:200].cast(pa.string())
        measured = bool(pc.any(pc.match_substring_regex(head, r"^-?\d*[.,]\d*[1-9]$")).as_py())
        measurements += measured
        if (measured and measurements > 2) or not (column := variables.glance(name)):
            continue
        values = column.values[rows]
        sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        # A patient id is given in nearly every row, and no one value fills much of the file.
        if (sizes > 1).sum() >= _FEWEST_GROUPS and sizes.max() < 0.2 * len(rows) < sizes.sum() / 4:
            yield name, values, not could_be_ids(name, column)


def could_be_ids(name: str, column: Column) -> bool:
    """Ids are texts, or numbers that are counted off or of one length. Amounts trail away."""
    if is_named_like_id(name) or column.levels is not None:
        return not are_dates(column.levels or ())
    if not np.array_equal(column.present(), column.present().round()):
        return False
    low, median, high = np.quantile(values := column.present(), [0, 0.5, 1])
    return bool(high - low < 3 * len(values) or high < 10 * low or 0.35 < median / high < 0.65)


def _pairs(values: Floats) -> tuple[Ints, Ints, Ints]:
    """Rows paired at random within each value; and for each pair a row of the next value."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    sizes = np.unique(values[order], return_counts=True)[1]
    starts, group = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(order)) - starts[group]
    at = np.flatnonzero((place % 2 == 0) & (place + 1 < sizes[group]) & (place < 30))
    at = at[:: len(at) // _MOST_PAIRS + 1]
    neighbour = np.where(group[at] + 1 < len(sizes), group[at] + 1, group[at] - 1)
    return order[at], order[at + 1], order[starts[neighbour] + (place[at] + 1) % sizes[neighbour]]
