"""The mean absolute error."""

import numpy as np

from heldout.measures.measure import Measure, declare
from heldout.scoring.corrected import shifted_in_logs

declare(
    Measure(
        name="mae",
        label="MAE",
        outcomes=("continuous",),
        value=lambda scored: scored.average(np.abs(scored.error)),
        order=30,
        section="performance",
        ideal=0,
        higher_is_better=False,
        has_units=True,
        influence=lambda scored: scored.influence(np.abs(scored.error)),
        bounds=(0, np.inf),
        compared=True,
        corrected_limits=shifted_in_logs,
        by_part=True,
    )
)
