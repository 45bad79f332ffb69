"""The tables and models of a finished analysis, with the look-ups that the report needs."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from heldout import store
from heldout.config.jobs import Report
from heldout.config.models import Json, ModelSpec
from heldout.config.spec import MAIN, Analysis, Key
from heldout.data.about import About
from heldout.formula.design import Design
from heldout.learners import Developed
from heldout.model.file import ModelFile
from heldout.model.fitted import Model
from heldout.model.prediction_interval import residual_sd_if_complete
from heldout.outcomes import Outcome
from heldout.pipeline.keys import versions
from heldout.sample import Sample
from heldout.tables import Tables, where
from heldout.validate.headline import allows_for_choice, for_new_patients, unbiased_metric
from heldout.validate.performance import Performance
from heldout.validate.resamples import mishaps
from heldout.validate.update import InCohort, Update

# From the most optimistic on.
_DESIGNS = ("apparent", "development", "split", "cv", "bootstrap", "centre", "external")


@dataclass(frozen=True)
class Lookups:
    analysis: Analysis
    sha256: dict[str, str]
    tables: Tables
    samples: dict[str, Sample]
    about: About
    models: dict[str, Model]
    # With the columns that a penalty or elimination removed.
    designs: list[Design]
    updates: list[Update]
    # What `explain` found of each model: its parameters, and its uncertainty.
    explained: dict[str, Json]
    # The horizon and the cause whose rows `table` gives, where there are such things.
    horizon: float | None = None
    cause: str = "event"

    @classmethod
    def load(cls, job: Report, data: Path, samples: dict[str, Sample]) -> Self:
        tables = Tables.load([data / "tables", *job.tables.values()])
        fits = {name: store.load(path, Developed) for name, path in job.fits.items()}
        models = {name: fit.kept_model for name, fit in fits.items()}
        designs = [fit.model.design for fit in fits.values() if not fit.model.is_ensemble]
        updates = []
        for found in (found for found in job.predicted if found.rule == "external"):
            for update in store.load(found.paths[0], InCohort).updates:
                updates.append(update)
                row = {
                    "method": update.method,
                    "updated_model": update.key.model,
                    **mishaps(update.notes),
                }
                tables.add("updates", [row], model=found.key.model, cohort=found.key.cohort)
        explained = json.loads(Path(job.tables["explain"], "models.json").read_bytes())
        about = store.load(data / "about.pkl", About)
        return cls(
            analysis=job.analysis,
            sha256=job.sha256,
            tables=tables,
            samples=samples,
            about=about,
            models=models,
            designs=designs,
            updates=updates,
            explained=explained,
            horizon=samples[MAIN].outcome.horizons[0],
        )

    @property
    def sample(self) -> Sample:
        return self.samples[MAIN]

    @cached_property
    def provenance(self) -> Json:
        return {"config": self.analysis.config, "sha256": self.sha256, "versions": versions()}

    @cached_property
    def outcome(self) -> Outcome:
        return self.sample.outcome.at(self.horizon).labelled(self.analysis.labels)

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        return {spec.name: spec for spec in self.analysis.models}

    @cached_property
    def developed(self) -> list[str]:
        return [name for name, spec in self.specs.items() if not spec.existing]

    @property
    def bootstrapped(self) -> list[str]:
        return [n for n, spec in self.specs.items() if spec.bootstraps and self.analysis.bootstrap]

    @property
    def candidates(self) -> list[str]:
        """The models among which the best was chosen, if its figures allow for that choice."""
        return self.developed if allows_for_choice(self.analysis.models) else []

    @property
    def kept_models(self) -> dict[str, Model]:
        """The final models and their updates."""
        return self.models | {update.key.model: update.model for update in self.updates}

    def spec_of(self, model: str) -> ModelSpec:
        """For an updated model, that of its original."""
        return self.specs[self._updates[model].original if model in self._updates else model]

    @cached_property
    def _updates(self) -> dict[str, Update]:
        return {update.key.model: update for update in self.updates}

    @property
    def cohorts(self) -> list[str]:
        return [MAIN, *self.analysis.cleaning.external]

    def table(self, name: str, **wanted: Any) -> pd.DataFrame:
        table, in_view = self.tables[name], {"horizon": self.horizon, "cause": self.cause}
        return where(table, **{k: v for k, v in in_view.items() if k in table} | wanted)

    @cached_property
    def at_other_horizons(self) -> list[Self]:
        return [replace(self, horizon=own) for own in self.outcome.horizons if own != self.horizon]

    def leading(self, name: str, key: Key | None = None, **wanted: Any) -> pd.DataFrame:
        """Rows for the first seed and the first number of folds alone."""
        if key:
            wanted |= {"model": key.model, "design": key.design, "cohort": key.cohort}
        rows = self.table(name, **wanted)
        if rows.empty or len(self.analysis.seeds) * len(self.analysis.folds) == 1:
            return rows
        first = rows.seed.isna() | (rows.seed == self.analysis.seeds[0])
        first &= rows.folds.isna() | (rows.folds == str(self.analysis.folds[0]))
        return rows[first | rows.cohort.notna()]

    @cached_property
    def _performance(self) -> dict[Key, dict[str, Performance]]:
        found: dict[Key, dict[str, Performance]] = {}
        for row in self.leading("performance").itertuples():
            found.setdefault(key_of(row), {})[row.metric] = as_performance(row)
        return found

    def measure(self, key: Key, metric: str) -> Performance:
        """With every figure NaN, if it was not measured."""
        return self._performance.get(key, {}).get(metric) or Performance(metric)

    def value(self, key: Key, metric: str) -> float:
        return self.measure(key, metric).estimate

    def keys(self, model: str) -> list[Key]:
        """Each design that the model went through, from the most optimistic on."""
        return sorted(
            (key for key in self._performance if key.model == model),
            key=lambda key: _DESIGNS.index(key.design),
        )

    def honest(self, model: str) -> Key:
        """The design that leads: it holds up however many predictors there are."""
        return Key(model, "external", MAIN) if self.specs[model].existing else Key(model, "cv")

    @property
    def held_out_keys(self) -> list[Key]:
        """Each model's leading design, followed by its external cohorts."""
        return [
            key
            for model in self.specs
            for key in [self.honest(model), *(Key(model, "external", c) for c in self.cohorts[1:])]
        ]

    def pooling_gap(self, key: Key) -> float:
        """How far the mean over folds lies above the pooled figure."""
        lead = self.outcome.roles.lead
        return self.own_figure(key, lead).estimate - self.value(key, lead)

    def unbiased_metric(self, key: Key, metric: str) -> str:
        return unbiased_metric(metric, key.design, self._performance[key])

    def own_figure(self, key: Key, metric: str) -> Performance:
        """Free of the bias of pooling, with an interval that covers; for this model on its own."""
        return for_new_patients(metric, key.design, self._performance[key])

    def headline(self, key: Key, metric: str) -> Performance:
        """As `own_figure`, but the best model's allows for its choice."""
        own = self.own_figure(key, metric)
        wanted = {"model": key.model, "design": key.design, "cohort": key.cohort, "metric": metric}
        for row in self.table("headline", **wanted).itertuples():
            return replace(own, estimate=row.estimate, lower=row.lower, upper=row.upper)
        return own

    def optimism(self, model: str) -> float:
        """The apparent skill less the cross-validated one."""
        skill = self.outcome.roles.skill
        held_out = self.headline(Key(model, "cv"), skill).estimate
        return self.value(Key(model, "apparent"), skill) - held_out

    @cached_property
    def best(self) -> str:
        """The model with the least held-out squared error; one developed here, if there is any."""
        return str(self.table("headline").model.iloc[0])

    def harder_tests(self, model: str) -> list[Key]:
        """A split, the centres and the cohorts. Beside a new model, a given one has the last."""
        designs = () if self.specs[model].existing and self.developed else ("split", "centre")
        return [k for k in self.keys(model) if k.design in designs or k.cohort in self.cohorts[1:]]

    def bootstrap_doubtful(self, model: str) -> bool:
        return self.measure(Key(model, "bootstrap"), "calibration_slope").under_corrected is True

    def size(self, cohort: str = MAIN) -> Performance:
        key = self.honest(self.best) if cohort == MAIN else Key(self.best, "external", cohort)
        return self.measure(key, self.outcome.roles.error)

    def dropped(self, cohort: str = MAIN) -> int:
        """The rows that were dropped for missing values."""
        flow = self.table("flow", cohort=cohort)
        return int(flow.removed[flow.step.str.startswith("missing")].sum())

    def statistics(self, model: str) -> dict[str, float]:
        return {
            row.statistic: row.value
            for row in self.table("fit", model=model, fit="full").itertuples()
        }

    def model_file(self, name: str, model: Model) -> ModelFile:
        uncertainty = self.explained.get(name, {}).get("uncertainty")
        # With no covariance to go by, the held-out error says how far off a prediction is.
        held_out = next(key for key in self.keys(name) if key.design in ("cv", "external"))
        sd = self.outcome.interval_sd(self.value(held_out, self.outcome.roles.error))
        if uncertainty is None and sd is not None:
            uncertainty = {"residual_sd": sd}
        if uncertainty and model.imputes:
            sample = self.samples[held_out.cohort or MAIN]
            sd = residual_sd_if_complete(model, sample, uncertainty["residual_sd"])
            uncertainty = uncertainty | {"residual_sd": sd}
        reading = self.about.labelled(self.analysis.labels)
        return ModelFile(name, self.outcome, reading, model, uncertainty)


def key_of(row: Any) -> Key:
    """Of a table's row, without the seed and the folds."""
    return Key(row.model, row.design, row.cohort if isinstance(row.cohort, str) else None)


def as_performance(row: Any) -> Performance:
    return Performance(**{field.name: getattr(row, field.name) for field in fields(Performance)})
