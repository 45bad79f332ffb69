"""What should worry the reader. Each finding comes from the numbers, and states its rule."""

from heldout.report.findings import data, models
from heldout.report.findings.finding import Finding
from heldout.report.results import Results

_CHECKS = (
    data.leaks,
    data.odd_values,
    models.no_skill,
    models.calibration,
    models.parts,
    data.missing,
    data.sample,
    models.overfitting,
    models.pooling,
    models.resamples,
)


def findings(results: Results) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(results)]
