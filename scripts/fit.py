"""Develop one model on all rows, and describe it."""

import numpy as np

from heldout import bundles
from heldout.model.explain import describe_final
from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.bootstrap import merged
from heldout.streams import Purpose


def main(job: Job) -> None:
    procedure = Procedure(job.sample(), job.spec, final=True)
    developed = procedure.develop_one(np.ones(job.sample().n), (job["seed"], Purpose.FULL_FIT))
    pieces = [bundles.load(path) for path in job["replicates"]]
    replicates = merged(pieces)["coefficients"] if pieces else None
    job.save(lp=developed.lp, **describe_final(procedure, developed, replicates))
