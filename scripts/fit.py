"""Develop one model on all rows, or on the development part of a split, and describe it."""

import numpy as np

from heldout import bundles
from heldout.model.explain import describe_development, describe_final
from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.bootstrap import merged
from heldout.resample.folds import record, selected
from heldout.streams import Purpose


def main(job: Job) -> None:
    sample = job.sample()
    procedure = Procedure(sample, job.spec, final=not job["split"])
    if job["split"]:
        weights = 1.0 - bundles.load(job["split"])["fold"][0]
        developed = procedure.develop_one(weights, (job["seed"], Purpose.SPLIT))
        about = describe_development(procedure, developed)
    else:
        developed = procedure.develop_one(np.ones(sample.n), (job["seed"], Purpose.FULL_FIT))
        pieces = [bundles.load(path) for path in job["replicates"]]
        about = describe_final(
            procedure, developed, merged(pieces)["coefficients"] if pieces else None
        )
    job.save(lp=developed.lp, log=[record(developed)], selected=selected(developed), **about)
