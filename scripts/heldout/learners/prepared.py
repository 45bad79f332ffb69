"""What the learner of a formula works with: its design matrix, and the estimates made on it."""

from dataclasses import dataclass, replace
from typing import Self

from heldout.arrays import Flags, Floats
from heldout.formula.design import Design
from heldout.imputation.completions import Completions
from heldout.imputation.joint import Imputation
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.learners.learner import Notes
from heldout.learners.tuning import Tuning
from heldout.table import Table


@dataclass(frozen=True)
class Prepared:
    """What is learnt before the fit, and the design matrix of all rows that follows from it."""

    imputation: Imputation
    # With one representative value in the place of each missing one.
    table: Table
    design: Design
    # Shape (columns, n). An incomplete row has each column's mean over its completions.
    x: Floats
    # The columns whose coefficient is 1, and their sum.
    offsets: Design
    offset: Floats | None
    # If any row is incomplete: its completions, and the design followed by the offsets in them.
    completions: Completions | None = None
    uncertain: UncertainDesign | None = None

    @property
    def columns(self) -> Design:
        """The design followed by the offsets."""
        return self.design.joined(self.offsets) if self.offsets.names else self.design

    def with_values(self, values: Floats, adjustment: Floats | None = None) -> Self:
        """Return it with other values of `columns`, and with an addition to the offset."""
        size = len(self.design.names)
        offset = values[size:].sum(axis=0) if self.offsets.names else None
        if adjustment is not None:
            offset = adjustment if offset is None else offset + adjustment
        return replace(self, x=values[:size], offset=offset)

    def predictor(self, coefficients: Floats) -> Floats:
        """Return the linear predictor of all rows, shape (n,). The intercept comes first."""
        lp = coefficients[0] + coefficients[1:] @ self.x
        return lp if self.offset is None else lp + self.offset


@dataclass(frozen=True)
class Estimates:
    """The result of one fit to one design matrix."""

    # The intercept, and then one for each column of the design.
    coefficients: Floats
    notes: Notes
    tuning: Tuning | None = None
    # The coefficients that elimination left in the model, if it was used.
    retained: Flags | None = None
