"""Each predictor's effect between two of its values, as rms's summary() gives it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, copies, quantiles_of_sorted
from heldout.model.made_up import MadeUp

# A model with more predictors has contrasts for those with the largest effects.
MOST_PREDICTORS = 100
_MOST_LEVELS = 50


@dataclass(frozen=True)
class Contrast:
    predictor: str
    start: str
    end: str
    # What to multiply the coefficients by.
    row: Floats


def _values(made_up: MadeUp, name: str, weights: Floats) -> Floats:
    """Every level; or the quartiles, which give way to the range where they are equal."""
    column = made_up.table[name]
    if name in made_up.model.levels:
        return column.present()[:_MOST_LEVELS]
    values = np.sort(copies(column.values[seen := ~np.isnan(column.values)], weights[seen]))
    quartiles = quantiles_of_sorted(values, np.array([0.25, 0.75]))
    if np.ptp(quartiles) == 0 or np.isin(values, (0, 1)).all():
        return np.unique([values.min(), values.max()])
    return np.array([float(f"{value:.12g}") for value in quartiles])


def _largest(made_up: MadeUp) -> list[str]:
    names, sizes = made_up.model.design.inputs, np.abs(made_up.model.coefficients[1:])
    if len(names) <= MOST_PREDICTORS:
        return names
    reach = {
        name: sizes[made_up.columns[name]].max() * np.nanstd(made_up.table[name].values)
        for name in made_up.used
    }
    return sorted(reach, key=lambda name: -reach[name])[:MOST_PREDICTORS]


def contrasts(
    made_up: MadeUp, weights: Floats, chosen: Mapping[str, Sequence[float]]
) -> Iterator[Contrast]:
    """Any predictors that it interacts with stand at their typical values."""
    used = set(made_up.used)
    for name in dict.fromkeys([*_largest(made_up), *chosen]):
        if name not in used or np.isnan(made_up.table[name].values).all():
            continue
        is_chosen = name in chosen and name not in made_up.model.levels
        values = np.array(chosen[name], float) if is_chosen else _values(made_up, name, weights)
        first, *others = made_up.rows(len(values), {name: values}, name)
        start, *ends = map(made_up.table[name].text, values)
        for end, row in zip(ends, others, strict=True):
            if np.isfinite(first).all() and np.isfinite(row).all():
                yield Contrast(name, start, end, row - first)
