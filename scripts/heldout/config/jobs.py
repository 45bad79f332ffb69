"""The settings of each rule's job. A job reads these, and never the config, which may be edited."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from heldout.config.models import ModelSpec
from heldout.config.spec import Analysis, Calibration, Cleaning, Key, Resampling


@dataclass(frozen=True)
class Job:
    rule: str
    settings: Any
    # The digest of the code that it was planned with, and must run with.
    code: str
    # The other jobs' outputs that its settings name, by their rule.
    needs: dict[str, list[str]]


@dataclass(frozen=True)
class Share:
    """One of the jobs among which resamples are divided."""

    part: int = 0
    parts: int = 1

    def of(self, count: int) -> range:
        return range(count * self.part // self.parts, count * (self.part + 1) // self.parts)


@dataclass(frozen=True)
class Predicted:
    """Where one model's predictions under one design are."""

    key: Key
    # The rule that made them, and its outputs.
    rule: Literal["fit", "split", "predict", "external"]
    paths: list[str]
    assignment: str | None = None
    # Whether it has the first seed and number of folds, and so gets curves and leads the report.
    lead: bool = True
    repeats: int = 1
    # If it is a points score, the column that it ranks patients by; and -1 if higher is better.
    score: str | None = None
    score_sign: int = 1


@dataclass(frozen=True)
class Bootstrapped:
    key: Key
    paths: list[str]
    lead: bool


@dataclass(frozen=True)
class Clean:
    spec: Cleaning
    sha256: dict[str, str]


@dataclass(frozen=True)
class Assign:
    resampling: Resampling


@dataclass(frozen=True)
class Fit:
    """For `fit`, `split` and `predict`. The seed is 0 for a model that draws nothing."""

    model: ModelSpec
    seed: int
    share: Share = Share()
    # For `predict`, the number of fits in all shares.
    fits: int = 1


@dataclass(frozen=True)
class Bootstrap:
    model: ModelSpec
    seed: int
    replicates: int
    thresholds: list[float]
    share: Share = Share()


@dataclass(frozen=True)
class Tasks:
    """For `fit`, `split`, `predict` and `bootstrap`. Quick models share a job."""

    each: list[Fit] | list[Bootstrap]

    @staticmethod
    def output(folder: Path | str, position: int) -> Path:
        return Path(folder, f"{position + 1}.pkl")


@dataclass(frozen=True)
class External:
    model: ModelSpec
    cohort: str
    fit: str
    methods: list[str]
    seed: int
    folds: int
    draws: str


@dataclass(frozen=True)
class Decompose:
    model: ModelSpec
    truth: str
    seed: int


@dataclass(frozen=True)
class Explained:
    model: ModelSpec
    fit: str
    split: str | None
    replicates: list[str]


@dataclass(frozen=True)
class Explain:
    models: list[Explained]
    contrasts: dict[str, list[float]]


@dataclass(frozen=True)
class Pool:
    models: list[ModelSpec]
    predicted: list[Predicted]
    bootstrapped: list[Bootstrapped]
    # The models that each design scores on the same rows.
    compared: list[list[Predicted]]
    # The output of `decompose`, by model.
    decomposed: dict[str, str]
    subgroups: list[str]
    centre: str | None
    min_events: int
    expected_r2: float | None
    seed: int


@dataclass(frozen=True)
class Calibrate:
    models: dict[str, ModelSpec]
    predicted: list[Predicted]
    calibration: Calibration
    thresholds: list[float]
    subgroups: list[str]
    min_events: int


@dataclass(frozen=True)
class Report:
    analysis: Analysis
    sha256: dict[str, str]
    predicted: list[Predicted]
    fits: dict[str, str]
    # The folders of tables, by the rule that wrote them.
    tables: dict[str, str]


@dataclass(frozen=True)
class Tidy:
    work: str
    kept: list[str]
