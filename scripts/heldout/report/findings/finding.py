"""One finding: what was seen, and the rule by which it was."""

from dataclasses import dataclass

from heldout.config.spec import MAIN, Key


@dataclass(frozen=True)
class Finding:
    text: str
    rule: str
    # If it concerns one model under one design.
    key: Key | None = None
    # The name of the check that made it.
    kind: str = ""


def in_cohort(cohort: str) -> str:
    return "" if cohort == MAIN else f" in cohort “{cohort}”"
