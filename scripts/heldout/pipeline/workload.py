"""Rough costs: how to divide resamples into jobs, and what memory and time to request."""

import json
import math
import zipfile
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from heldout.config import jobs
from heldout.config.models import Width
from heldout.config.spec import Timing
from heldout.formula.syntax import Node, names_in
from heldout.formula.terms import BASES, basis_size, terms_of

# Work of up to this many seconds is not worth dividing.
QUICK = 1
# Longer work is divided, where it can be.
LONG = 15
_MOST_JOBS = 64
_BYTES_A_CELL = 5
_TEXT = (".csv", ".tsv", ".txt")


def estimated_cells(path: Path) -> float:
    """Before the file is read. A compressed one says how large it is inside."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    if suffix in (".parquet", ".pq") and find_spec("pyarrow"):
        import pyarrow.parquet

        try:
            about = pyarrow.parquet.read_metadata(path)
        except pyarrow.ArrowInvalid:  # cleaning will say what is wrong
            return size
        return about.num_rows * about.num_columns
    if zipfile.is_zipfile(path):  # a workbook, in which a cell takes some thirty bytes of XML
        with zipfile.ZipFile(path) as archive:
            return sum(part.file_size for part in archive.infolist()) / 15
    if suffix in (".gz", ".rds", ".rda", ".rdata") and size > 4:
        with path.open("rb") as file:
            if file.read(2) == b"\x1f\x8b":
                file.seek(-4, 2)
                return max(size, int.from_bytes(file.read(), "little")) / _BYTES_A_CELL
    return size / _BYTES_A_CELL if suffix in _TEXT else size


@dataclass(frozen=True)
class Sizes:
    """What `clean` found: the rows of the largest cohort, and how many values each variable has."""

    rows: float
    values: dict[str, int]
    factors: list[str]
    dot: list[str]
    # How many times as long as a logistic model a fit and its scores take.
    effort: float = 1.0

    def save(self, folder: Path) -> None:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        (folder / "sizes.json").write_text(json.dumps(own))

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        return cls(**json.loads(Path(folder, "sizes.json").read_text()))

    @cached_property
    def width(self) -> Width:
        """Of a formula. Each job asks several times, and a formula may have thousands of terms."""
        return cache(self._width)

    def _width(self, formula: str) -> int:
        factors = set(self.factors)

        def columns(factor: Node) -> int:
            if factor.op in BASES:
                return basis_size(factor)
            name = names_in(factor)[0]
            return self.values.get(name, 2) - 1 if factor.op == "factor" or name in factors else 1

        return sum(math.prod(map(columns, term)) for term in terms_of(formula, self.dot))


def effort(timing: Timing | None) -> float:
    if timing is None:
        return 1.0
    return (1 + len(timing.horizons)) * (2.5 if timing.competing else 1.1)


def guessed_sizes(path: Path, named: int) -> Sizes:
    """For planning, which must not wait for `clean`. Only a text file's lines show its shape."""
    cells, columns = estimated_cells(path), 20
    if path.suffix.lower() in _TEXT:
        with path.open("rb") as file:
            head = file.read(100_000)
        columns = min(len(head) // (1 + head.count(b"\n")) // _BYTES_A_CELL, 200)
    columns = max(named, columns, 1)
    return Sizes(cells / (columns + 1), {}, [], [f"column {i}" for i in range(columns)])


def seconds(settings: object, sizes: Sizes) -> float:
    """Of one job, on one core of a current machine."""
    return sizes.effort * _seconds(settings, sizes)


def _seconds(settings: object, sizes: Sizes) -> float:
    match settings:
        case jobs.Tasks():
            return sum(_seconds(task, sizes) for task in settings.each)
        case jobs.Fit(model=model):
            return settings.fits * model.seconds(sizes.rows, sizes.width) / settings.share.parts
        case jobs.Bootstrap(model=model):
            return (
                settings.replicates
                * model.seconds(sizes.rows, sizes.width, True)
                / settings.share.parts
            )
        case jobs.External(model=model):
            return (settings.folds + 1) * model.seconds(sizes.rows, sizes.width)
        case jobs.Decompose(model=model):
            return 1000 * model.seconds(sizes.rows, sizes.width)
        case jobs.Explain():
            specs = [explained.model for explained in settings.models]
            return sum(
                m.parameters(sizes.width) * m.seconds(sizes.rows, sizes.width)
                for m in specs
                if m.has_inference
            )
        case jobs.Pool() | jobs.Calibrate():
            return len(settings.predicted) * sizes.rows * 1e-5 * _repeats(settings.predicted)
    return 0.0


def _repeats(predicted: list[jobs.Predicted]) -> int:
    return max(found.repeats for found in predicted)


def cells(settings: object, sizes: Sizes) -> float:
    """The largest array that one job works on."""
    match settings:
        case jobs.Tasks():
            return max(cells(task, sizes) for task in settings.each)
        case jobs.Fit() | jobs.Bootstrap() | jobs.External() | jobs.Decompose():
            width = settings.model.parameters(sizes.width)
        case jobs.Explain():
            width = max(explained.model.parameters(sizes.width) for explained in settings.models)
        case jobs.Pool():
            width = max(model.parameters(sizes.width) for model in settings.models)
            width += (4 + len(settings.models)) * _repeats(settings.predicted) + 5 * len(
                settings.models
            )
        case jobs.Calibrate():
            width = 4 * _repeats(settings.predicted)
        case _:
            width = len(sizes.values)
    return sizes.rows * (width + 10)


def memory_mb(cell_count: float) -> int:
    return 1000 + round(cell_count * 8 * 7 / 1e6)


def minutes(cell_count: float, duration: float = 0.0) -> int:
    """With room for a slower node."""
    return 10 + math.ceil(5 * (duration + cell_count * 1e-6) / 60)


def job_count(duration: float, pieces: int, chosen: int | None) -> int:
    """A power of two, which fills any usual number of cores. It does not depend on --cores, so
    that work done with one setting is reused with another.
    """
    enough = 2 ** max(1, math.ceil(math.log2(duration / LONG))) if duration > QUICK else 1
    return min(pieces, chosen or min(enough, _MOST_JOBS))
