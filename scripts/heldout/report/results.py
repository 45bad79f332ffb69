"""A finished analysis, with the words, order and colours in which the report shows it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from heldout.config.models import FormulaSpec
from heldout.config.spec import MAIN, FromDate, Key
from heldout.files import short_name
from heldout.formula.terms import terms_of
from heldout.outcomes import Outcome
from heldout.report.lookups import Lookups
from heldout.report.names import Names
from heldout.table import DATE

# The first six are Okabe and Ito's, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#7F7F2A")
# Past this gap between the two cross-validated AUCs, the reader is told why they differ.
POOLING_GAP = 0.02
_FEW_MODELS = 3
_COARSE = 12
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
class Results(Lookups):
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

    def is_factor(self, name: str) -> bool:
        has_levels = self.sample.table[name].levels is not None
        return has_levels or any(name in model.levels for model in self.models.values())

    def mostly_empty(self, model: str) -> bool:
        """Whether a penalty left no predictor in most folds."""
        folds = self.leading("resamples", model=model, design="cv")
        return 0 in list(folds.get("median_nonzero", []))

    def is_coarse(self, model: str) -> bool:
        """Whether it has so few different predictions that no curve can be drawn through them."""
        if not self.spec_of(model).has_equation or self.kept_models[model].is_ensemble:
            return False
        if self.mostly_empty(model):
            return True
        count = 1
        for name in self.kept_models[model].design.inputs:
            count *= len(self.sample.table[name].present())
            if count > _COARSE:
                return False
        return True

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

    def colour(self, model: str) -> str:
        return PALETTE[list(self.specs).index(self.spec_of(model).name) % len(PALETTE)]

    def label(self, name: str) -> str:
        column = self.outcome if name == self.outcome.name else self.sample.table.get(name)
        in_file = column.label if column and column.label != DATE else ""
        return self.analysis.labels.get(name) or in_file or name

    def in_prose(self, name: str) -> str:
        return _unit_in_brackets(self.label(name))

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


def _unit_in_brackets(label: str) -> str:
    """A label such as "Age, years" would break up a sentence."""
    what, comma, unit = label.rpartition(", ")
    return f"{what} ({unit})" if comma and "(" not in what + unit else label


def described(outcome: Outcome) -> str:
    if not outcome.label:
        return outcome.target
    return replace(outcome, label=_unit_in_brackets(outcome.label)).in_words


def cohort_name(cohort: str) -> str:
    return "Main data" if cohort == MAIN else cohort


def file_name(*parts: Any) -> str:
    return short_name("_".join(str(part) for part in parts if part))
