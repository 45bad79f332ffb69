"""What should worry the reader. Each finding comes from the numbers, and states its rule."""

from dataclasses import replace

from heldout.report.findings import data, follow_up, models, penalties, rivals
from heldout.report.findings.finding import Finding
from heldout.report.results import Results

_CHECKS = (
    rivals.outdone,
    data.leaks,
    data.odd_values,
    models.no_skill,
    models.calibration,
    models.parts,
    follow_up.few_at_risk,
    follow_up.unfollowed,
    follow_up.censoring,
    follow_up.changing_effects,
    rivals.thresholds,
    rivals.given_predictions,
    data.missing,
    data.informative_missingness,
    data.sample,
    models.overfitting,
    penalties.empty_folds,
    penalties.copies,
    models.pooling,
    models.resamples,
)


def findings(results: Results) -> list[Finding]:
    found = [replace(own, kind=check.__name__) for check in _CHECKS for own in check(results)]
    return found + [
        replace(own, kind=check.__name__, text=f"For the risk{other.outcome.when}: {own.text}")
        for other in results.at_other_horizons
        for check in (models.calibration, models.parts, follow_up.censoring, rivals.any_threshold)
        for own in check(other)
    ]


def as_rows(found: list[Finding]) -> list[dict[str, str | None]]:
    return [
        {"kind": finding.kind}
        | {name: getattr(finding.key, name, None) for name in ("model", "design", "cohort")}
        | {"text": finding.text, "rule": finding.rule}
        for finding in found
    ]
