"""The values of each input that a model has met, outside which it extrapolates."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from heldout.arrays import Floats
from heldout.sample import Sample


@dataclass(frozen=True)
class Ranges:
    # The smallest and the largest value of each numeric input.
    inputs: dict[str, list[float]] = field(default_factory=dict)
    # The same for the file's columns from which inputs are derived.
    sources: dict[str, list[float]] = field(default_factory=dict)
    # The file's columns among those that held only 0 and 1.
    yes_no: list[str] = field(default_factory=list)
    # "development", or "validation" for a model whose development data are not known.
    origin: str = "development"

    @property
    def outside(self) -> str:
        """What a note says of a value beyond them."""
        return f"outside the {self.origin} range"

    def only(self, inputs: Collection[str], sources: Collection[str]) -> "Ranges":
        """Return the ranges of these inputs and of these columns of the file."""
        return Ranges(
            {name: ends for name, ends in self.inputs.items() if name in inputs},
            {name: ends for name, ends in self.sources.items() if name in sources},
            [name for name in self.yes_no if name in inputs or name in sources],
            self.origin,
        )


def ranges_in(
    sample: Sample, inputs: Iterable[str], weights: Floats, origin: str = "development"
) -> Ranges:
    """Return the ranges among the rows that have weight. An outlier that was set aside has none."""
    ranges, used = Ranges(origin=origin), weights > 0
    columns = [(ranges.inputs, name, sample.table[name]) for name in inputs]
    columns += [(ranges.sources, name, column) for name, column in sample.sources.items()]
    for limits, name, column in columns:
        values = column.values[used & np.isfinite(column.values)]
        if column.levels is None and len(values):
            limits[name] = [float(values.min()), float(values.max())]
            is_in_file = limits is ranges.sources or name not in sample.derived
            is_binary = limits[name] == [0, 1] and np.isin(values, (0, 1)).all()
            if is_in_file and is_binary and name not in ranges.yes_no:
                ranges.yes_no.append(name)
    return ranges
