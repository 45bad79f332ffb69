"""The C index of a time-to-event outcome: Harrell's, pooled and within folds, and Uno's."""

from collections.abc import Callable

import numpy as np

from heldout.arrays import Floats
from heldout.measures.auc import off_the_edge
from heldout.measures.measure import LOGIT, Measure, declare
from heldout.scoring.censored import CensoredScored
from heldout.scoring.concordance import Concordance, with_influence
from heldout.scoring.corrected import shifted
from heldout.scoring.discrimination import rows_by_fold
from heldout.scoring.scored import Scored


def _censored(scored: Scored) -> CensoredScored:
    assert isinstance(scored, CensoredScored)
    return scored


def _within_folds(scored: Scored) -> tuple[float, Floats]:
    """Only the pairs that one model scored."""
    assert scored.fold is not None
    ranked, counts = _censored(scored).ranked, np.zeros((2, scored.ranked.n))
    for rows in rows_by_fold(scored.fold):
        own = Concordance(ranked.lp[rows], ranked.follow_up.take(rows), scored.weights[rows])
        counts[:, rows] = own.counts_by_row(ranked.follow_up.relative)
    return with_influence(counts)


def _declare(
    name: str,
    label: str,
    order: int,
    by_slot: Callable[[CensoredScored], Floats | None],
    within_folds: str | None = None,
) -> None:
    def value(scored: Scored) -> float:
        own = _censored(scored)
        concordant, total = own.concordance.counts(by_slot(own))
        return concordant / total if total else np.nan

    def influence(scored: Scored) -> Floats:
        own = _censored(scored)
        return with_influence(own.concordance.counts_by_row(by_slot(own)))[1]

    declare(
        Measure(
            name=name,
            label=label,
            outcomes=("time-to-event",),
            value=value,
            order=order,
            section="performance",
            of_ranks=True,
            within_folds=within_folds,
            ideal=1,
            chance=0.5,
            higher_is_better=True,
            influence=influence,
            bounds=(0, 1),
            interval_by="Therneau",
            compared=True,
            corrected_limits=shifted,
            by_part=True,
            summary_scale=LOGIT,
            for_summary=off_the_edge,
        )
    )


_declare(
    "c_harrell",
    "Harrell's C",
    12,
    lambda scored: scored.ranked.follow_up.relative,
    "c_harrell_fold_mean",
)
_declare("c_uno", "Uno's C", 14, lambda scored: scored.censoring.by_slot)
declare(
    Measure(
        name="c_harrell_fold_mean",
        label="Harrell's C, within folds",
        outcomes=("time-to-event",),
        value=lambda scored: scored.once(_within_folds)[0],
        order=13,
        section="performance",
        ideal=1,
        chance=0.5,
        higher_is_better=True,
        needs_folds=True,
        of_ranks=True,
        influence=lambda scored: scored.once(_within_folds)[1],
        bounds=(0, 1),
        compared=True,
        corrected=False,
    )
)
