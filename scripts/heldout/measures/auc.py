"""The area under the ROC curve: pooled, as the mean of the folds, and as Somers's D."""

import math

from heldout.arrays import Floats
from heldout.measures.measure import LOGIT, Measure, declare
from heldout.scoring.corrected import shifted
from heldout.scoring.discrimination import auc, delong_influence, fold_mean_auc
from heldout.scoring.scored import Scored


def _pooled(scored: Scored) -> float:
    return auc(scored.ranked, scored.known)


def _by_fold(scored: Scored) -> tuple[float, Floats]:
    assert scored.fold is not None
    area, influence = fold_mean_auc(scored.ranked.lp, scored.ranked.y, scored.known, scored.fold)
    return area, scored.weights * scored.completed(influence)


def off_the_edge(area: float, se: float, events: float, n: float) -> tuple[float, float]:
    """An AUC of 0 or 1 has no logit and no variance. So half a pair is added to each side, with
    the variance of Hanley and McNeil (1982).
    """
    if 0 < area < 1:
        return area, se
    others = n - events
    area = (area * events * others + 0.5) / (events * others + 1)
    spread = area * (1 - area) + (events - 1) * (area / (2 - area) - area**2)
    spread += (others - 1) * (2 * area**2 / (1 + area) - area**2)
    return area, math.sqrt(spread / (events * others))


declare(
    Measure(
        name="auc",
        label="AUC",
        outcomes=("binary", "time-to-event"),
        value=lambda scored: scored.once(_pooled),
        order=10,
        within_folds="auc_fold_mean",
        of_ranks=True,
        section="performance",
        ideal=1,
        chance=0.5,
        higher_is_better=True,
        influence=lambda scored: (
            scored.weights * scored.completed(delong_influence(scored.ranked, scored.known))
        ),
        bounds=(0, 1),
        interval_by="DeLong",
        compared=True,
        corrected_limits=shifted,
        by_part=True,
        summary_scale=LOGIT,
        for_summary=off_the_edge,
    )
)
declare(
    Measure(
        name="auc_fold_mean",
        label="AUC, mean of folds",
        outcomes=("binary", "time-to-event"),
        value=lambda scored: scored.once(_by_fold)[0],
        order=11,
        section="performance",
        ideal=1,
        chance=0.5,
        higher_is_better=True,
        needs_folds=True,
        of_ranks=True,
        influence=lambda scored: scored.once(_by_fold)[1],
        bounds=(0, 1),
        interval_by="LeDell",
        compared=True,
        corrected=False,
    )
)
declare(
    Measure(
        name="dxy",
        label="Somers's D",
        outcomes=("binary",),
        value=lambda scored: 2 * scored.once(_pooled) - 1,
        order=70,
        of_ranks=True,
    )
)
