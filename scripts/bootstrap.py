"""Repeat the whole development procedure in a share of the bootstrap replicates."""

from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.bootstrap import run_replicates


def main(job: Job) -> None:
    settings = {key: job[key] for key in ("seed", "replicates", "thresholds", "part", "parts")}
    job.save(**run_replicates(Procedure(job.sample(), job.spec), progress=job.progress, **settings))
