"""The typed description of an analysis, built from a checked config with its defaults filled in."""

from dataclasses import dataclass, field, replace
from typing import Self

from heldout.config.kinds import model_spec
from heldout.config.models import Demand, Json, ModelSpec, listed
from heldout.formula.syntax import parse

# What tables call the main data file where it serves as a cohort beside the external ones.
MAIN = "main"
# Replicates are solved in fixed blocks, so that even their rounding is the same in any job.
BOOTSTRAP_BLOCK = 16


@dataclass(frozen=True)
class ColumnRule:
    """How to read one column."""

    type: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    reference: str | None = None
    # An empty list says that no cell is a code for missing.
    missing: list[str] | None = None
    label: str = ""


NO_RULE = ColumnRule()


@dataclass(frozen=True)
class Source:
    """A data file."""

    path: str
    sheet: str | None = None
    decimal: str | None = None

    @classmethod
    def from_config(cls, config: Json) -> Self:
        return cls(config["path"], config.get("sheet"), config.get("decimal"))


@dataclass(frozen=True)
class Reading:
    """The row-by-row rules that turn a file's cells into variables."""

    columns: dict[str, ColumnRule] = field(default_factory=dict)
    derive: dict[str, str] = field(default_factory=dict)
    # An empty list says that no column has a code for missing.
    missing_codes: list[str] | None = None

    @classmethod
    def from_config(cls, config: Json) -> Self:
        columns = {name: ColumnRule(**rule) for name, rule in config["columns"].items()}
        return cls(columns, config["derive"], config.get("missing_codes"))

    def as_config(self) -> Json:
        given = {
            name: {key: value for key, value in vars(rule).items() if value != vars(NO_RULE)[key]}
            for name, rule in self.columns.items()
        }
        return vars(self) | {"columns": given}


@dataclass(frozen=True)
class Cohort:
    source: Source
    shared_ids: str | None = None
    time_factor: float | None = None
    prevalence: float | None = None


@dataclass(frozen=True)
class Timing:
    """What makes an outcome time-to-event."""

    column: str
    horizons: list[float]
    # An empty list says that every value but the event is censoring.
    competing: list[str] | None = None
    censor_at: float | None = None
    # The columns that censoring depends on. If it is None, the data decide.
    censoring: list[str] | None = None


@dataclass(frozen=True)
class Cleaning:
    """Everything that decides which rows and columns the analysis has, and nothing else."""

    source: Source
    reading: Reading
    outcome: str
    event: str | None
    timing: Timing | None
    weights: str | None
    prevalence: float | None
    id: str | None
    # Whether the config says `id: null`, which is more than leaving it out.
    rows_are_patients: bool
    exclude: list[str]
    impute: bool
    demands: list[Demand]
    # Columns with another job than prediction, by the config key that names them.
    roles: dict[str, str]
    date_format: str | None
    with_outlier_rules: list[str]
    subgroups: list[str]
    external: dict[str, Cohort]

    @property
    def responses(self) -> list[str]:
        """The columns that the outcome is read from."""
        return [self.outcome, self.timing.column] if self.timing else [self.outcome]


@dataclass(frozen=True)
class FromDate:
    """A split in time."""

    column: str
    start: str


@dataclass(frozen=True)
class Resampling:
    """One way of holding out rows of the main data."""

    # cv, split or centre
    design: str
    # A number of folds, a share for development, a column, or a date.
    setting: int | float | str | FromDate
    seed: int = 0
    repeats: int = 1
    draws: str = "r"

    @property
    def is_random(self) -> bool:
        return isinstance(self.setting, int | float)


@dataclass(frozen=True)
class Key:
    """Whose predictions these are, and under which design: the key columns of the tables."""

    model: str
    design: str
    cohort: str | None = None
    seed: int | None = None
    folds: int | str | None = None
    horizon: float | None = None

    @property
    def held_out(self) -> bool:
        """False where a model is scored on the rows that it was fitted to."""
        return self.design not in ("apparent", "development")


@dataclass(frozen=True)
class Calibration:
    """Groups at quantiles of the prediction, unless there are cuts."""

    groups: int = 10
    cuts: list[float] | None = None


@dataclass(frozen=True)
class Analysis:
    """A whole analysis. docs/config.md explains each field under the key of its name."""

    name: str
    title: str
    cleaning: Cleaning
    labels: dict[str, str]
    truth: str | None
    models: list[ModelSpec]
    seeds: list[int]
    folds: list[int | str]
    repeats: int
    split: float | str | FromDate | None
    bootstrap: int
    draws: str
    centre: str | None
    min_events: int
    update: list[str]
    calibration: Calibration
    thresholds: list[float]
    contrasts: dict[str, list[float]]
    expected_r2: float | None
    figure_formats: list[str]
    dpi: int
    jobs: dict[str, int]
    # With its defaults filled in, for the record.
    config: Json

    @classmethod
    def from_config(cls, config: Json, model_files: dict[str, Json]) -> Self:
        data, split = config["data"], config["split"]
        models = [model_spec(name, config, model_files) for name in config["models"]]
        return cls(
            name=config["name"],
            title=config["title"] or config["name"],
            cleaning=_cleaning(config, models),
            labels={name: r["label"] for name, r in data["columns"].items() if r.get("label")},
            truth=data.get("truth"),
            models=models,
            seeds=listed(config["seed"]),
            folds=listed(config["folds"]),
            repeats=config["repeats"],
            split=FromDate(split["date"], split["from"]) if isinstance(split, dict) else split,
            bootstrap=config["bootstrap"],
            draws=config["draws"],
            centre=config["centre"],
            min_events=config["min_events"],
            update=config["update"],
            calibration=Calibration(**config["calibration"]),
            thresholds=config["thresholds"],
            contrasts=config["contrasts"],
            expected_r2=config["sample_size"].get("r2"),
            figure_formats=config["figures"]["formats"],
            dpi=config["figures"]["dpi"],
            jobs=config["jobs"],
            config=config,
        )

    @property
    def resamplings(self) -> list[Resampling]:
        found = [
            Resampling("cv", folds, seed, self.repeats, self.draws)
            for seed in self.seeds
            for folds in self.folds
        ]
        if self.split:
            found += [Resampling("split", self.split, seed, 1, self.draws) for seed in self.seeds]
        if self.centre:
            found.append(Resampling("centre", self.centre, self.seeds[0]))
        return found


def _timing(config: Json) -> Timing | None:
    data = config["data"]
    if "time" not in data:
        return None
    horizons = [float(horizon) for horizon in listed(config["horizon"])]
    return Timing(
        data["time"], horizons, data.get("competing"), data.get("censor_at"), data.get("censoring")
    )


def _cleaning(config: Json, models: list[ModelSpec]) -> Cleaning:
    data, split = config["data"], config["split"]
    by_date = split if isinstance(split, dict) else {}
    roles = {"folds": config["folds"], "split": split, "split.date": by_date.get("date")}
    roles |= {"centre": config["centre"], "data.truth": data.get("truth")}
    reading = Reading.from_config(data)
    # A label changes no number, so a new one must not make anything run again.
    unlabelled = {name: replace(rule, label="") for name, rule in reading.columns.items()}
    return Cleaning(
        source=Source.from_config(data),
        reading=replace(reading, columns={n: r for n, r in unlabelled.items() if r != NO_RULE}),
        outcome=data["outcome"],
        event=data.get("event"),
        timing=_timing(config),
        weights=data.get("weights"),
        prevalence=data.get("prevalence"),
        id=data.get("id"),
        rows_are_patients="id" in data and data["id"] is None,
        exclude=data["exclude"],
        impute=data["missing"] != "drop",
        demands=_new_demands([demand for model in models for demand in model.demands()]),
        roles={key: column for key, column in roles.items() if isinstance(column, str)},
        date_format=by_date.get("format"),
        with_outlier_rules=list(data["outliers"]),
        subgroups=config["subgroups"],
        external={
            name: Cohort(
                Source.from_config(cohort),
                cohort.get("shared_ids"),
                cohort.get("time_factor"),
                cohort.get("prevalence"),
            )
            for name, cohort in config["external"].items()
        },
    )


def _new_demands(demands: list[Demand]) -> list[Demand]:
    """Leave out each model that asks for nothing but what those before it do."""
    kept: list[Demand] = []
    asked: set[object] = set()
    for demand in demands:
        tree = parse(demand.formula)
        parts = tree.args if tree.op == "+" else (tree,)
        is_list = all(part.op in ("name", "factor") for part in parts)
        kind = demand.existing, demand.given, repr(demand.reading)
        own = {(part, kind) for part in (parts if is_list else [tree])}
        if not own <= asked:
            kept.append(demand)
        asked |= own
    return kept
