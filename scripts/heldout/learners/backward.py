"""Regression with backward elimination of terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import BackwardSpec
from heldout.formula.terms import Term, term_label
from heldout.learners.learner import Developed, learns
from heldout.learners.prepared import Estimates, Prepared
from heldout.learners.regression import Regression, notes_of
from heldout.solvers.backward import backward
from heldout.solvers.standardise import Standardised
from heldout.streams import Stream


@learns(BackwardSpec)
class Backward(Regression):
    def estimate(
        self, prepared: Prepared, counts: Floats, stream: Stream, in_batch: bool
    ) -> Estimates:
        kept = self.kept_terms(self.spec.keep)
        data, owners = self.standardised(prepared, counts), np.array(["", *prepared.design.terms])

        def may_drop(term: Term, left: list[Term]) -> bool:
            return term not in kept and not any(set(term) < set(other) for other in left)

        solution, left = backward(data, {t: owners == term_label(t) for t in self.terms}, may_drop)
        notes = replace(notes_of(solution), selected=list(map(term_label, left)), selects=True)
        retained = np.isin(owners, ["", *notes.selected])
        return Estimates(data.original(solution.beta), notes, retained=retained)

    def refit(self, data: Standardised, previous: Estimates, tolerance: float) -> Estimates:
        retained, coefficients = previous.retained, np.zeros(len(data.z))
        assert retained is not None
        fit = self._solved(data.only(retained), previous.coefficients[retained], tolerance)
        coefficients[retained] = fit.coefficients
        notes = replace(fit.notes, selected=previous.notes.selected, selects=True)
        return replace(previous, coefficients=coefficients, notes=notes)

    def fit_many(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        return [self.fit(own, stream) for own, stream in zip(weights, streams, strict=True)]

    @property
    def needs_replicates(self) -> bool:
        return False
