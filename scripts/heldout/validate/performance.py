"""Every measure of one set of predictions, with its interval."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Ints, Responses
from heldout.measures import MEASURES, Measure, measures_of
from heldout.outcomes import Outcome
from heldout.validate.estimates import estimates
from heldout.validate.predictions import Predictions


@dataclass(frozen=True)
class Performance:
    """A row of the table `performance`. NaN is an empty cell."""

    metric: str
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    n: float = np.nan
    events: float = np.nan
    patients: float = np.nan
    se: float = np.nan
    repeat_sd: float = np.nan
    repeat_min: float = np.nan
    repeat_max: float = np.nan
    optimism: float = np.nan
    replicates: float = np.nan
    under_corrected: bool | None = None
    # `se` is as R and Stata give it. The limits are from this, unless they have an author.
    covering_se: float = np.nan

    @property
    def text(self) -> str:
        return MEASURES[self.metric].text(self.estimate, self.lower, self.upper)


def counted(metric: str, outcome: Outcome, y: Responses, patient: Ints | None) -> Performance:
    """A row with nothing but the size of the sample."""
    events = outcome.events(y)
    return Performance(
        metric,
        n=len(y),
        events=np.nan if events is None else int(events.sum()),
        patients=np.nan if patient is None else int(np.count_nonzero(np.bincount(patient))),
    )


def applicable(predictions: Predictions) -> list[Measure]:
    has_folds = predictions.fold is not None
    return [
        m for m in measures_of(predictions.sample.outcome.kind) if has_folds or not m.needs_folds
    ]


def performance(predictions: Predictions, by_part: bool = False) -> list[Performance]:
    """Repeats add no patients, so their variances are averaged, and not divided by their number."""
    measures = [m for m in applicable(predictions) if m.by_part or not by_part]
    values: dict[str, list[float]] = {m.name: [] for m in measures}
    variances: dict[str, list[tuple[float, float]]] = {m.name: [] for m in measures}
    patient = predictions.patient
    for repeat in range(len(predictions.lp)):
        found = estimates(predictions, repeat, measures)
        for name, own in found.items():
            values[name].append(own.value)
            variances[name].append(
                (own.published_variance(patient), own.covering_variance(patient))
            )
    size, rows = counted("", predictions.sample.outcome, predictions.y, patient), []
    for measure in measures:
        published, covering = np.sqrt(np.mean(variances[measure.name], axis=0))
        if not predictions.key.held_out:  # an interval round an optimistic figure misleads
            published, covering = published if measure.interval_by else np.nan, np.nan
        each, se = np.array(values[measure.name]), published if measure.interval_by else covering
        lower, upper = measure.limits(each.mean(), se)
        row = replace(size, metric=measure.name, estimate=each.mean(), lower=lower, upper=upper)
        row = replace(row, se=published, covering_se=covering)
        if len(each) > 1:
            row = replace(
                row, repeat_sd=each.std(ddof=1), repeat_min=each.min(), repeat_max=each.max()
            )
        rows.append(row)
    return rows
