"""What a rule's script works with: its learner, and a way to show progress."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from heldout.config.models import ModelSpec
from heldout.files import finished_path
from heldout.learners import Learner, learner_for
from heldout.model.outliers import check_outlier_rules
from heldout.sample import load_sample

_PROGRESS_SECONDS = 2


def checked_learner(data: Path, spec: ModelSpec, final: bool = False) -> Learner[Any]:
    """A model's jobs run side by side, so each makes sure that it can be fitted at all."""
    sample = load_sample(data)
    check_outlier_rules(spec.outliers, sample.table)
    learner = learner_for(sample, spec, final)
    learner.check()
    return learner


def progress(items: Sequence[Any], output: Path) -> Iterator[Any]:
    """`heldout run` reads these lines for its display."""
    start = last = time.monotonic()
    for done, item in enumerate(items):
        if (now := time.monotonic()) - last > _PROGRESS_SECONDS:
            left, last = (now - start) * (len(items) - done) / done, now
            print(
                f"{finished_path(output.parent)}: {done / len(items):.0%} done, about {left:.0f} s "
                "left",
                file=sys.stderr,
            )
        yield item
