"""Develop one model on all rows, once it is known to suit every cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from heldout import store
from heldout.config.jobs import Fit
from heldout.config.spec import MAIN
from heldout.errors import concerning
from heldout.pipeline.job import checked_learner
from heldout.sample import load_samples
from heldout.streams import Purpose


def main(settings: Fit, data: Path, output: Path) -> None:
    learner = checked_learner(data, settings.model, final=True)
    for name, cohort in load_samples(data).items():
        if name != MAIN:
            with concerning(f"external.{name}"):
                learner.check_cohort(cohort)
    developed = learner.develop_one(np.ones(learner.sample.n), (settings.seed, Purpose.FULL_FIT))
    developed = learner.finish(developed)
    model = replace(developed.model, ranges=learner.ranges(developed))
    store.save(output, replace(developed, model=model))
