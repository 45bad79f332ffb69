"""The tables of a finished analysis, with the look-ups that the report needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from heldout import store
from heldout.config.jobs import Report
from heldout.config.models import FormulaSpec, Json, ModelSpec
from heldout.config.spec import MAIN, Analysis, FromDate, Key
from heldout.data.about import About
from heldout.files import short_name
from heldout.formula.design import Design
from heldout.formula.terms import terms_of
from heldout.learners import Developed
from heldout.model.file import ModelFile
from heldout.model.fitted import Model
from heldout.outcomes import Outcome
from heldout.pipeline.keys import versions
from heldout.report.names import Names
from heldout.sample import Sample
from heldout.table import DATE
from heldout.tables import Tables, where
from heldout.validate.headline import for_new_patients
from heldout.validate.performance import Performance
from heldout.validate.resamples import mishaps
from heldout.validate.update import InCohort, Update

# The first six are Okabe and Ito's, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#7F7F2A")
# Past this gap between the two cross-validated AUCs, the reader is told why they differ.
POOLING_GAP = 0.02
_FEW_MODELS = 3
_UPDATES = {
    "intercept": "with a new {level}",
    "logistic": "with a new {level} and slope",
    "refit": "refitted",
}
DESIGNS = {
    "apparent": "Apparent",
    "development": "Split, development part",
    "split": "Split, validation part",
    "cv": "Cross-validation",
    "bootstrap": "Bootstrap-corrected",
    "centre": "Leave one centre out",
}


@dataclass(frozen=True)
class Results:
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
        found_here = tables, samples, about, models, designs, updates, explained
        return cls(job.analysis, job.sha256, *found_here, samples[MAIN].outcome.horizons[0])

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
        """The models among which the best was chosen."""
        return self.developed or list(self.specs)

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
        order = [*DESIGNS, "external"]
        return sorted(
            (key for key in self._performance if key.model == model),
            key=lambda key: order.index(key.design),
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

    def test_name(self, key: Key) -> str:
        """Whom a held-out design predicts for, to follow "in"."""
        split = self.analysis.split
        if key.design == "split" and isinstance(split, FromDate):
            return f"the later period ({self.label(split.column)} from {split.start})"
        if key.design == "split":
            return (
                f"the validation part of {'a random' if isinstance(split, float) else 'the'} split"
            )
        if key.design == "centre" and self.spec_of(key.model).existing:
            return f"the main data, by {self.label(self.analysis.centre or '')}"
        if key.design == "centre":
            return f"each {self.label(self.analysis.centre or '')} left out in turn"
        if key.design in ("cv", "bootstrap"):
            return "cross-validation" if key.design == "cv" else "the bootstrap"
        return self.cohort_words(key.cohort or MAIN)

    def cohort_words(self, cohort: str) -> str:
        return "the main data" if cohort == MAIN else f"cohort “{cohort}”"

    def design_name(self, key: Key) -> str:
        split = self.analysis.split
        if isinstance(split, FromDate) and key.design == "split":
            return f"Later period, from {split.start}"
        if isinstance(split, FromDate) and key.design == "development":
            return f"Earlier period, before {split.start}"
        if key.design == "centre" and self.spec_of(key.model).existing:
            return f"By {self.label(self.analysis.centre or '')}"
        if key.design == "centre":
            return f"Each {self.label(self.analysis.centre or '')} left out"
        if key.design != "external":
            return DESIGNS[key.design]
        return "As given, with no fitting" if key.cohort == MAIN else f"External: {key.cohort}"

    def design_words(self, key: Key) -> str:
        """The same within a sentence."""
        name = self.design_name(key)
        return name[0].lower() + name[1:]

    @cached_property
    def in_front(self) -> list[str]:
        """The models whose detail is shown unasked: the best first; and alone, if they are many."""
        others = [name for name in self.specs if name != self.best]
        return [self.best, *(others if len(self.specs) <= _FEW_MODELS else [])]

    @cached_property
    def in_order(self) -> list[str]:
        """Every model and update, with those in front first."""
        return list(dict.fromkeys([*self.in_front, *self.kept_models]))

    @cached_property
    def is_yes_no(self) -> Callable[[str], bool]:
        """Whether a variable is a number that is only ever 0 or 1."""
        table = self.sample.table

        @cache
        def found(name: str) -> bool:
            if name not in table or table[name].levels is not None:
                return False
            values = table[name].values
            return bool(((values == 0) | (values == 1) | np.isnan(values)).all())

        return found

    @cached_property
    def names(self) -> Names:
        return self._names(self.label)

    @cached_property
    def names_in_prose(self) -> Names:
        return self._names(self.in_prose)

    def _names(self, label: Callable[[str], str]) -> Names:
        formulas = (spec.formula for spec in self.specs.values() if isinstance(spec, FormulaSpec))
        terms = (term for formula in formulas for term in terms_of(formula, self.sample.dot))
        return Names(label, self.is_yes_no, terms, self.designs)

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
        numeric = {name: self.sample.table[name] for name in model.inputs}
        ranges = {
            name: [float(np.nanmin(column.values)), float(np.nanmax(column.values))]
            for name, column in numeric.items()
            if column.levels is None and not np.isnan(column.values).all()
        }
        return ModelFile(
            name,
            self.outcome,
            self.about.labelled(self.analysis.labels),
            model,
            uncertainty,
            ranges,
            self.about.ranges,
        )

    def colour(self, model: str) -> str:
        return PALETTE[list(self.specs).index(self.spec_of(model).name) % len(PALETTE)]

    def label(self, name: str) -> str:
        column = self.outcome if name == self.outcome.name else self.sample.table.get(name)
        in_file = column.label if column and column.label != DATE else ""
        return self.analysis.labels.get(name) or in_file or name

    def in_prose(self, name: str) -> str:
        """A label such as "Age, years" would break up a list."""
        what, comma, unit = self.label(name).rpartition(", ")
        return f"{what} ({unit})" if comma and "(" not in what + unit else self.label(name)

    @property
    def time_label(self) -> str:
        timing = self.analysis.cleaning.timing
        return self.label(timing.column) if timing else ""

    def update_words(self, method: str) -> str:
        return _UPDATES[method].format(level=self.outcome.words.level)

    def model_words(self, model: str) -> str:
        """Within a sentence."""
        if not (update := self._updates.get(model)):
            return f"“{model}”"
        where = self.cohort_words(update.key.cohort or MAIN)
        return f"“{update.original}”, {self.update_words(update.method)} in {where}"

    @property
    def target(self) -> str:
        """What is predicted, with its label."""
        return described(self.outcome)


def described(outcome: Outcome) -> str:
    return f"{outcome.label} ({outcome.target})" if outcome.label else outcome.target


def key_of(row: Any) -> Key:
    """Of a table's row, without the seed and the folds."""
    return Key(row.model, row.design, row.cohort if isinstance(row.cohort, str) else None)


def as_performance(row: Any) -> Performance:
    return Performance(**{field.name: getattr(row, field.name) for field in fields(Performance)})


def cohort_name(cohort: str) -> str:
    return "Main data" if cohort == MAIN else cohort


def file_name(*parts: Any) -> str:
    return short_name("_".join(str(part) for part in parts if part))
