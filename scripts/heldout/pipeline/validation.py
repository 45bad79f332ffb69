"""The jobs between cleaning and the tables: fits, resamples, and the pooling of their results."""

import math
from dataclasses import asdict
from itertools import product
from typing import Any

from heldout.pipeline.digests import digest
from heldout.pipeline.tasks import Output, Tasks
from heldout.pipeline.workload import Workload, job_count, seconds_a_fit
from heldout.spec import BOOTSTRAP_BLOCK, MAIN, Analysis, Config, ModelSpec


class Validation:
    """`summary` is what cleaning found: sizes, and digests of the rows and of each column."""

    def __init__(self, analysis: Analysis, tasks: Tasks, summary: Config) -> None:
        self.analysis, self.config, self.tasks = analysis, analysis.config, tasks
        self.summary = summary
        self.rows: int = summary["cohorts"][MAIN]["n"]
        self.sizes: dict[str, int] = summary["parameters"]
        self.seed, self.folds = analysis.seeds[0], analysis.folds[0]
        self._data: dict[tuple[str, str], str] = {}
        self._sets: dict[str, list[Config]] = {}

    def content(self, columns: list[str], cohort: str = MAIN) -> str:
        """A digest of the cleaned rows, and of these columns alone."""
        cleaned = self.summary["cohorts"][cohort]
        return digest([cleaned["rows"], [(name, cleaned["columns"].get(name)) for name in columns]])

    def model_task(
        self, stage: str, spec: ModelSpec, seconds: float, cohort: str = MAIN, **settings: Any
    ) -> Output:
        if (spec.name, cohort) not in self._data:
            columns = [*self.summary["inputs"][spec.name], *spec.outliers]
            self._data[spec.name, cohort] = self.content(columns, cohort)
        load = Workload(
            self.summary["cohorts"][cohort]["n"] * (self.sizes[spec.name] + 10), seconds
        )
        data = self._data[spec.name, cohort]
        return self.tasks.add(stage, load, model=asdict(spec), data=data, **settings)

    def cost(self, spec: ModelSpec, in_batch: bool = False) -> float:
        return seconds_a_fit(spec, self.rows, self.sizes, in_batch)

    def assign(self, design: str, setting: Any, seed: int) -> Output:
        drawn = isinstance(setting, int | float)
        columns = [] if drawn else [setting["date"] if isinstance(setting, dict) else setting]
        repeats = self.config["repeats"] if design == "cv" else 1
        return self.tasks.add(
            "assign",
            Workload(self.rows * (10 + repeats)),
            data=self.content(columns),
            how={"design": design, "setting": setting, "seed": seed if drawn else 0}
            | {"draws": self.config["draws"], "repeats": repeats},
        )

    def fit(self, spec: ModelSpec) -> Output:
        imputes = spec.has_inference and spec.name in self.summary["imputing"]
        return self.model_task(
            "fit",
            spec,
            self.cost(spec) * (2 + self.sizes[spec.name] * spec.has_inference),
            seed=self.seed if spec.seeded else 0,
            replicates=self.bootstrap(spec, self.seed) if imputes else [],
        )

    def scattered(
        self, stage: str, spec: ModelSpec, seconds: float, pieces: int, **settings: Any
    ) -> list[Output]:
        chosen = self.config["jobs"].get("folds" if stage == "predict" else stage)
        parts = job_count(seconds, pieces, chosen)
        return [
            self.model_task(stage, spec, seconds / parts, part=part, parts=parts, **settings)
            for part in range(parts)
        ]

    def bootstrap(self, spec: ModelSpec, seed: int) -> list[Output]:
        count = 0 if spec.existing else self.config["bootstrap"]
        seconds, blocks = count * self.cost(spec, True), math.ceil(count / BOOTSTRAP_BLOCK)
        settings = {"seed": seed, "replicates": count, "thresholds": self.config["thresholds"]}
        return self.scattered("bootstrap", spec, seconds, blocks, **settings)

    def external(self, spec: ModelSpec, cohort: str) -> Output:
        folds = self.folds if isinstance(self.folds, int) else 10
        methods = [m for m in self.config["update"] if m != "refit" or not spec.predictions]
        how = {"seed": self.seed, "folds": folds, "draws": self.config["draws"]}
        settings = {"name": cohort, "fit": self.fit(spec), "methods": methods, **how}
        return self.model_task("external", spec, self.cost(spec) * folds, cohort, **settings)

    def designs(self) -> list[tuple[str, Any, int | None]]:
        """Each way of holding out rows of the main data: design, setting and seed."""
        config, seeds = self.config, self.analysis.seeds
        found = [("cv", folds, seed) for seed, folds in product(seeds, self.analysis.folds)]
        found += [("split", config["split"], seed) for seed in seeds if config["split"]]
        return [*found, *([("centre", config["centre"], None)] if config["centre"] else [])]

    def held_out(self, spec: ModelSpec, design: str, setting: Any, seed: int | None) -> Config:
        """Where one model's predictions under one design are."""
        assignment = self.assign(design, setting, seed or 0)
        found = _set(spec, design, seed=seed, folds=setting if design == "cv" else None)
        found["lead"] = seed in (None, self.seed) and (design != "cv" or setting == self.folds)
        found["assignment"] = assignment
        if spec.existing:
            return found | {"fit": self.fit(spec)}
        stream = (self.seed if seed is None else seed) if spec.seeded else 0
        settings = {"assignment": assignment, "seed": stream}
        if design == "split":
            return found | {
                "fit": self.model_task("split", spec, self.cost(spec), MAIN, **settings)
            }
        count = setting if isinstance(setting, int) else self.summary["levels"][setting]
        count *= self.config["repeats"] if design == "cv" else 1
        pieces = self.scattered("predict", spec, count * self.cost(spec), count, **settings)
        return found | {"pieces": pieces}

    def sets(self, spec: ModelSpec) -> list[Config]:
        if spec.name not in self._sets:
            sets = [] if spec.existing else [_set(spec, "apparent") | {"fit": self.fit(spec)}]
            for design in self.designs():
                if spec.existing and design[0] != "centre":
                    continue
                found = self.held_out(spec, *design)
                if design[0] == "split":
                    sets.append(found | {"key": found["key"] | {"design": "development"}})
                sets.append(found)
            for cohort in [MAIN] * spec.existing + list(self.config["external"]):
                sets.append(
                    _set(spec, "external", cohort) | {"external": self.external(spec, cohort)}
                )
            self._sets[spec.name] = sets
        return self._sets[spec.name]

    def parts(self) -> list[Output]:
        """Every result that holds tables."""
        models, repeats = self.analysis.models, self.config["repeats"]
        rows = sum(cohort["n"] for cohort in self.summary["cohorts"].values())
        load = Workload(rows * (10 + 4 * repeats), rows * len(self.designs()) * repeats * 3e-6)
        parts = [self.describe(rows)]
        for spec in models:
            leading = [found for found in self.sets(spec) if found["lead"]]
            parts += [found[k] for found in leading for k in ("fit", "external") if k in found]
            parts += [self.fit(spec), *self.measure(spec, load)]
            if "truth" in self.config["data"] and not spec.existing:
                parts.append(self.decompose(spec))
        if len(models) > 1:
            load = Workload(load.cells + 5 * rows * len(models), load.seconds * len(models))
            parts.append(self.tasks.add("compare", load, groups=self.compared()))
        return list(dict.fromkeys(parts))

    def in_every_cohort(self, columns: list[str]) -> dict[str, str]:
        return {cohort: self.content(columns, cohort) for cohort in self.summary["cohorts"]}

    def describe(self, rows: int) -> Output:
        predictors = self.summary["predictors"]
        settings = {"predictors": predictors, "outcome": self.config["data"]["outcome"]}
        load = Workload(rows * len(predictors))
        return self.tasks.add("describe", load, data=self.in_every_cohort(predictors), **settings)

    def measure(self, spec: ModelSpec, load: Workload) -> list[Output]:
        config = self.config
        grouping = [*config["subgroups"], *filter(None, [config["centre"]])]
        shared = {
            "model": spec.name,
            "sets": self.sets(spec),
            "data": self.in_every_cohort(grouping),
        }
        shared |= {key: config[key] for key in ("subgroups", "min_events")}
        bootstraps = [
            {"seed": seed, "pieces": pieces}
            for seed in self.analysis.seeds
            if (pieces := self.bootstrap(spec, seed))
        ]
        pooled = {"bootstraps": bootstraps, "centre": config["centre"]}
        drawn = {key: config[key] for key in ("calibration", "thresholds")}
        return [
            self.tasks.add("pool", load, parameters=self.sizes[spec.name], **pooled, **shared),
            self.tasks.add("calibrate", load, **drawn, **shared),
        ]

    def decompose(self, spec: ModelSpec) -> Output:
        truth = self.config["data"]["truth"]
        settings = {"truth": truth, "values": self.content([truth]), "seed": self.seed}
        folds = self.assign("cv", self.folds, self.seed)
        return self.model_task(
            "decompose", spec, 1000 * self.cost(spec), assignment=folds, **settings
        )

    def compared(self) -> list[list[Config]]:
        """The models that each design scores on the same rows. An existing one joins them all."""
        models = self.analysis.models
        groups: dict[int | str, list[Config]] = {}
        if not all(spec.existing for spec in models):
            for i, design in enumerate(self.designs()):
                groups[i] = [self.held_out(spec, *design) for spec in models]
        for found in (found for spec in models for found in self.sets(spec)):
            if found["key"]["design"] in ("apparent", "development", "external"):
                groups.setdefault(str(found["key"] | {"model": ""}), []).append(found)
        return [group for group in groups.values() if len(group) > 1]


def _set(spec: ModelSpec, design: str, cohort: str | None = None, **draw: Any) -> Config:
    key = {"model": spec.name, "design": design, "cohort": cohort, "seed": None, "folds": None}
    return {"key": key | draw, "lead": True, "tuned": spec.seeded}
