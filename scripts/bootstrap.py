"""Repeat the whole development procedure in a share of the bootstrap replicates."""

from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.bootstrap import run_replicates


def main(job: Job) -> None:
    settings = (job[key] for key in ("seed", "replicates", "thresholds", "part", "parts"))
    procedure = Procedure(job.sample(), job.spec)
    job.save(**run_replicates(procedure, *settings, progress=job.progress))
