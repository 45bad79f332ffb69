"""Each kind of outcome is a folder here. No code elsewhere asks which kind it has."""

from heldout.config.models import Json
from heldout.config.spec import Timing
from heldout.outcomes.binary import Binary
from heldout.outcomes.binary.coding import position_of
from heldout.outcomes.continuous import Continuous
from heldout.outcomes.outcome import Outcome
from heldout.outcomes.survival import Survival
from heldout.table import Table

__all__ = ["OUTCOMES", "Outcome", "define_outcome", "position_of", "stored_outcome"]

# The first that claims a column has it.
OUTCOMES: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Survival, Continuous, Binary)}


def define_outcome(
    name: str, columns: Table, event: str | None, timing: Timing | None = None
) -> Outcome:
    kind = next(kind for kind in OUTCOMES.values() if kind.claims(columns[name], event, timing))
    return kind.define(name, columns, event, timing)


def stored_outcome(family: str, stored: Json) -> Outcome:
    """From the keys `family` and `outcome` of a model file."""
    return {kind.words.family: kind for kind in OUTCOMES.values()}[family].from_json(stored)
