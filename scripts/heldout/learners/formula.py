"""What the learners of a formula share: imputation, knots, the design and their checks."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from heldout import limits
from heldout.arrays import Floats
from heldout.config.models import FormulaSpec
from heldout.errors import UserError
from heldout.formula.design import Design, count_columns, is_categorical, learn_design
from heldout.formula.evaluate import check_levels, compared_with_dates
from heldout.formula.syntax import Node, names_in, show
from heldout.formula.terms import BASES, SCALINGS, basis_size, is_learnt, terms_of
from heldout.learners.learner import Developed, Learner, Notes
from heldout.learners.tuning import Tuning
from heldout.model.checks import check_rows
from heldout.model.fitted import Model
from heldout.model.impute import Imputation, impute, learn_imputation
from heldout.sample import Sample
from heldout.solvers.standardise import Standardised, standardise
from heldout.table import Table

# Up to this many inputs, a final model can impute each, even one that was never missing.
_IMPUTE_EVERY_INPUT = 200

Spec = TypeVar("Spec", bound=FormulaSpec)


@dataclass(frozen=True)
class Prepared:
    """What is learnt before the fit, with the completed table and the design matrix of all rows."""

    imputation: Imputation
    table: Table
    design: Design
    x: Floats


class FormulaLearner(Learner[Spec]):
    def __init__(self, sample: Sample, spec: Spec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        self.terms = terms_of(spec.formula, sample.dot)
        self.factors = list(dict.fromkeys(factor for term in self.terms for factor in term))
        self.inputs = names_in(*self.factors)
        self.as_factor = set(names_in(*(f for f in self.factors if f.op == "factor")))
        self.incomplete = [n for n in self.inputs if np.isnan(sample.table[n].values).any()]
        every = spec.impute and final and len(self.inputs) <= _IMPUTE_EVERY_INPUT
        self.imputed = self.inputs if every else self.incomplete
        self.design_is_fixed = not self.incomplete and not any(map(is_learnt, self.factors))
        dated = compared_with_dates(*self.factors)
        self.levels = {
            name: list(column.levels or column.present().tolist())
            for name in self.inputs
            if (column := sample.table[name]).levels is not None or name in self.as_factor
            if name not in dated
        }

    def prepare(self, weights: Floats) -> Prepared:
        imputation, table = {}, self.sample.table
        if self.imputed:
            imputation = learn_imputation(table, self.inputs, self.imputed, self.as_factor, weights)
            table = impute(imputation, table)
        if self.design_is_fixed:
            return Prepared(imputation, table, *self._fixed)
        design = learn_design(self.terms, table, weights)
        x = design.matrix(table, self.sample.n)
        if not np.isfinite(x).all():
            column = design.names[np.argmin(np.isfinite(x).all(axis=1))]
            where = "at an imputed value. Derive it first" if self.incomplete else "in some rows"
            raise UserError(f"'{column}' has no finite value {where}.")
        return Prepared(imputation, table, design, x)

    @cached_property
    def _fixed(self) -> tuple[Design, Floats]:
        design = learn_design(self.terms, self.sample.table, np.ones(self.sample.n))
        return design, design.matrix(self.sample.table, self.sample.n)

    def standardised(self, prepared: Prepared, weights: Floats) -> Standardised:
        return standardise(prepared.x, self.sample.response, weights, self.sample.outcome.family)

    def developed(
        self,
        prepared: Prepared,
        coefficients: Floats,
        weights: Floats,
        notes: Notes,
        tuning: Tuning | None = None,
    ) -> Developed:
        model = Model(prepared.design, coefficients, prepared.imputation, self.levels)
        return Developed(
            model, coefficients[0] + coefficients[1:] @ prepared.x, weights, notes, tuning
        )

    @cached_property
    def _names(self) -> list[str]:
        """Of the columns that all rows give."""
        return self.prepare(np.ones(self.sample.n)).design.names

    @cached_property
    def parameters(self) -> int:
        if any(factor.op in BASES for factor in self.factors):  # ties can cost knots
            return len(self._names)
        return count_columns(self.terms, self.sample.table)

    @abstractmethod
    def check_size(self, columns: int) -> None: ...

    def check(self) -> None:
        for part in self._calculations:
            check_levels(part, self.sample.table)
        columns = count_columns(self.terms, self.sample.table)
        limits.enforce(columns, limits.DESIGN_COLUMNS, "design columns")
        limits.enforce(columns * self.sample.n, limits.CELLS, "cells in the design matrix")
        self.check_size(columns)
        self.check_cohort(self.sample)
        for factor in (factor for factor in self.factors if factor.op in BASES):
            needed = basis_size(factor) if factor.op == "poly" else min(2, basis_size(factor))
            if not any(f"{show(factor)}[{needed}]" in name for name in self._names):
                raise UserError(f"there are too few different values for {show(factor)}.")

    def check_cohort(self, cohort: Sample) -> None:
        check_rows(self.levels, self._calculations, cohort)

    @cached_property
    def _calculations(self) -> list[Node]:
        """The parts of the formula that need nothing learnt."""

        def within(factor: Node) -> list[Node]:
            if not is_learnt(factor):
                return [factor]
            inner = factor.args[:1] if factor.op in (*BASES, *SCALINGS) else factor.args
            return [part for argument in inner for part in within(argument)]

        numeric = (f for f in self.factors if not is_categorical(f, self.sample.table))
        return [part for factor in numeric for part in within(factor)]
