"""What the learners of a formula share: imputation, knots, the design and their checks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from heldout import limits
from heldout.arrays import Floats
from heldout.config.models import RESAMPLE_IMPUTATIONS, FormulaSpec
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
from heldout.learners.learner import Developed, Learner, Notes
from heldout.learners.tuning import Tuning
from heldout.model import chained
from heldout.model.checks import check_rows
from heldout.model.fitted import Model
from heldout.model.impute import Imputation, impute, learn_imputation
from heldout.sample import Sample
from heldout.solvers.standardise import Standardised
from heldout.streams import Stream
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
    # The columns whose coefficient is 1, and their sum.
    offsets: Design
    offset: Floats | None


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

    def completed(self, counts: Floats) -> tuple[Imputation, Table]:
        """What a resample learns of imputation, and all rows as that fills them in."""
        table, weights = self.sample.table, self.sample.weigh(counts)
        if not self.imputed:
            return {}, table
        imputation = learn_imputation(table, self.inputs, self.imputed, self.as_factor, weights)
        return imputation, impute(imputation, table)

    def learnt_design(self, table: Table, counts: Floats) -> Design:
        return learn_design(self.terms, table, self.sample.weigh(counts))

    def prepare(self, counts: Floats) -> Prepared:
        imputation, table = self.completed(counts)
        if self.design_is_fixed:
            return replace(self._fixed, imputation=imputation, table=table)
        return self._prepared(imputation, table, self.learnt_design(table, counts))

    def _prepared(self, imputation: Imputation, table: Table, design: Design) -> Prepared:
        offsets = learn_design(self.offsets, table, np.ones(self.sample.n))
        x = design.joined(offsets).matrix(table, self.sample.n)
        if not self.design_is_fixed and not np.isfinite(x).all():
            column = design.joined(offsets).names[np.argmin(np.isfinite(x).all(axis=1))]
            where = "at an imputed value. Derive it first" if self.incomplete else "in some rows"
            raise UserError(f"'{column}' has no finite value {where}.")
        size = len(design.names)
        offset = x[size:].sum(axis=0) if self.offsets else None
        return Prepared(imputation, table, design, x[:size], offsets, offset)

    @cached_property
    def _fixed(self) -> Prepared:
        table = self.sample.table
        return self._prepared({}, table, learn_design(self.terms, table, np.ones(self.sample.n)))

    def draws(self, prepared: Prepared, counts: Floats, stream: Stream) -> list[chained.Draw]:
        """The multiple imputations of the training rows, if there are to be any."""
        if not (self.spec.imputations and self.incomplete):
            return []
        sample, rows, weights = self.sample, counts > 0, self.sample.weigh(counts)
        outcome = sample.outcome.for_imputation(sample.y[rows], weights[rows])
        helpers = {name: prepared.imputation[name] for name in self.incomplete}
        chain = chained.draws(
            sample.table, helpers, outcome, weights, stream, 5 if self.final else 2
        )
        most = self.spec.imputations if self.final else RESAMPLE_IMPUTATIONS
        return list(islice(chain, min(self.spec.imputations, most)))

    def standardised(
        self, prepared: Prepared, counts: Floats, *draws: chained.Draw
    ) -> Standardised:
        """With the training rows as they were imputed once, or as in each draw in turn."""
        if not draws:
            return self.sample.standardised(prepared.x, counts, prepared.offset)
        tables = (chained.filled_in(prepared.table, draw, counts) for draw in draws)
        each = [self._prepared({}, table, prepared.design) for table in tables]
        offset = (
            None if prepared.offset is None else np.ravel([np.asarray(own.offset) for own in each])
        )
        return self.sample.standardised(
            np.hstack([own.x for own in each]), counts, offset, len(each)
        )

    def model(self, prepared: Prepared, coefficients: Floats) -> Model:
        design, fixed = prepared.design, np.ones(len(prepared.offsets.names))
        design = design.joined(prepared.offsets) if len(fixed) else design
        return Model(design, np.append(coefficients, fixed), prepared.imputation, self.levels)

    def developed(
        self,
        prepared: Prepared,
        coefficients: Floats,
        weights: Floats,
        notes: Notes,
        tuning: Tuning | None = None,
    ) -> Developed:
        lp = coefficients[0] + coefficients[1:] @ prepared.x
        lp = lp if prepared.offset is None else lp + prepared.offset
        return Developed(self.model(prepared, coefficients), lp, weights, notes, tuning)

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
