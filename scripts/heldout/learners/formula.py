"""What the learners of a formula share: imputation, knots, the design and their checks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from heldout import limits
from heldout.arrays import Floats
from heldout.config.models import FormulaSpec
from heldout.errors import UserError, suggestion
from heldout.formula.design import Design, count_columns, is_categorical, learn_design
from heldout.formula.evaluate import check_levels, compared_with_dates
from heldout.formula.syntax import Node, names_in, show
from heldout.formula.terms import (
    BASES,
    SCALINGS,
    Term,
    basis_size,
    is_learnt,
    is_offset,
    term_label,
    terms_of,
)
from heldout.imputation.completions import Completions, complete
from heldout.imputation.joint import Imputation, learn_imputation
from heldout.imputation.points import COMPLETIONS
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.learners.learner import Developed, Draw, Learner
from heldout.learners.prepared import Prepared
from heldout.model.checks import check_rows
from heldout.model.fitted import Model
from heldout.sample import Sample
from heldout.solvers.standardise import Standardised
from heldout.streams import Stream
from heldout.table import Table

# Up to this many inputs, a final model can impute each, even one that was never missing.
_IMPUTE_EVERY_INPUT = 200

Spec = TypeVar("Spec", bound=FormulaSpec)


class FormulaLearner(Learner[Spec]):
    def __init__(self, sample: Sample, spec: Spec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        terms = terms_of(spec.formula, sample.dot)
        self.offsets = [] if spec.fits_offsets else list(filter(is_offset, terms))
        self.terms = [term for term in terms if term not in self.offsets]
        self.factors = list(dict.fromkeys(factor for term in terms for factor in term))
        self.inputs = names_in(*self.factors)
        self.as_factor = set(names_in(*(f for f in self.factors if f.op == "factor")))
        self.incomplete = [n for n in self.inputs if np.isnan(sample.table[n].values).any()]
        every = spec.impute and final and len(self.inputs) <= _IMPUTE_EVERY_INPUT
        self.imputed = self.inputs if every else self.incomplete
        self.design_is_fixed = not self.incomplete and not any(map(is_learnt, self.factors))
        # Whether a resample learns nothing but its coefficients.
        self.prepares_alike = self.design_is_fixed and not self.imputed
        dated = compared_with_dates(*self.factors)
        self.levels = {
            name: list(column.levels or column.present().tolist())
            for name in self.inputs
            if (column := sample.table[name]).levels is not None or name in self.as_factor
            if name not in dated
        }

    def kept_terms(self, names: Sequence[str]) -> list[Term]:
        """A name stands for a term, or for the main effects of a predictor."""
        kept = []
        for name in names:
            found = [
                term
                for term in self.terms
                if names_in(*term) == [name]
                or term_label(term).replace(" ", "") == name.replace(" ", "")
            ]
            if not found:
                hint = suggestion(name, map(term_label, self.terms))
                raise UserError(f"keep: the formula has no term '{name}'.{hint}")
            kept += found
        return kept

    def completed(self, counts: Floats) -> tuple[Imputation, Completions | None]:
        """Return a resample's imputation, and the completions that it gives for all rows."""
        table, weights = self.sample.table, self.sample.weigh(counts)
        if not self.imputed:
            return Imputation(), None
        imputation = learn_imputation(table, self.inputs, self.imputed, self.factors, weights)
        return imputation, complete(imputation, table)

    def learnt_design(self, table: Table, counts: Floats) -> Design:
        return learn_design(self.terms, table, self.sample.weigh(counts))

    def prepare(self, counts: Floats, shared: Prepared | None = None) -> Prepared:
        """Return what a resample learns before the fit. It may share another cause's imputation."""
        imputation, completions = (
            (shared.imputation, shared.completions) if shared else self.completed(counts)
        )
        if self.design_is_fixed:
            return replace(self._fixed, imputation=imputation)
        table = completions.representative() if completions else self.sample.table
        return self._prepared(imputation, table, self.learnt_design(table, counts), completions)

    def _prepared(
        self, imputation: Imputation, table: Table, design: Design, completions: Completions | None
    ) -> Prepared:
        offsets = learn_design(self.offsets, table, np.ones(self.sample.n))
        columns = design.joined(offsets)
        x, uncertain = columns.matrix(table, self.sample.n), None
        if completions:
            uncertain = UncertainDesign.of(columns.values, x, completions)
            with np.errstate(invalid="ignore"):
                x = uncertain.averaged(uncertain.weights)
        if not self.design_is_fixed and not np.isfinite(x).all():
            column = columns.names[np.argmin(np.isfinite(x).all(axis=1))]
            where = "at an imputed value. Derive it first" if self.incomplete else "in some rows"
            raise UserError(f"'{column}' has no finite value {where}.")
        prepared = Prepared(imputation, table, design, x, offsets, None, completions, uncertain)
        return prepared.with_values(x)

    @cached_property
    def _fixed(self) -> Prepared:
        table = self.sample.table
        design = learn_design(self.terms, table, np.ones(self.sample.n))
        return self._prepared(Imputation(), table, design, None)

    def in_draw(self, prepared: Prepared, counts: Floats, draw: Draw) -> Prepared:
        """Return the design with the values of one imputation in the training rows."""
        table = dict(prepared.table)
        for name, drawn in draw.items():
            values = table[name].values.copy()
            values[np.isnan(self.sample.table[name].values) & (counts > 0)] = drawn
            table[name] = replace(table[name], values=values)
        return prepared.with_values(prepared.columns.matrix(table, self.sample.n))

    def standardised(self, prepared: Prepared, counts: Floats, *more: Prepared) -> Standardised:
        """Return the training rows of a design, with those of any further imputations stacked."""
        if not more:
            return self.sample.standardised(prepared.x, counts, prepared.offset)
        each = [prepared, *more]
        offsets = [design.offset for design in each if design.offset is not None]
        x = np.hstack([design.x for design in each])
        return self.sample.standardised(
            x, counts, np.hstack(offsets) if offsets else None, len(each)
        )

    def model(self, prepared: Prepared, coefficients: Floats) -> Model:
        """Return the model with these coefficients, to which each offset adds one of 1."""
        coefficients = np.append(coefficients, np.ones(len(prepared.offsets.names)))
        link = self.sample.outcome.link
        return Model(prepared.columns, coefficients, link, prepared.imputation, self.levels)

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        return self.fit_causes([self], weights, stream)[0]

    @abstractmethod
    def fit_causes(
        self, learners: Sequence[Self], counts: Floats, stream: Stream, in_batch: bool = False
    ) -> list[Developed]:
        """Return the fit of each learner, of which there is one for each cause of the outcome.

        A fit `in_batch` is one of many, and may stop at a looser tolerance.
        """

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
        missing = sum(int(np.isnan(self.sample.table[n].values).sum()) for n in self.incomplete)
        limits.enforce(missing, limits.CELLS // COMPLETIONS, "missing values to impute")
        self.check_size(columns)
        self.kept_terms(self.spec.keep)
        self.check_cohort(self.sample)
        for factor in (factor for factor in self.factors if factor.op in BASES):
            needed = basis_size(factor) if factor.op == "poly" else min(2, basis_size(factor))
            if not any(f"{show(factor)}[{needed}]" in name for name in self._names):
                raise UserError(f"there are too few different values for {show(factor)}.")

    def check_cohort(self, cohort: Sample) -> None:
        check_rows(self.levels, self._calculations, cohort)

    @cached_property
    def _calculations(self) -> list[Node]:
        """The parts of the formula that need nothing learnt. Cleaning checked the bare columns."""

        def within(factor: Node) -> list[Node]:
            if not is_learnt(factor):
                return [factor]
            inner = factor.args[:1] if factor.op in (*BASES, *SCALINGS) else factor.args
            return [part for argument in inner for part in within(argument)]

        numeric = (f for f in self.factors if not is_categorical(f, self.sample.table))
        return [part for factor in numeric if factor.op != "name" for part in within(factor)]
