"""Assign the rows to the split, the folds or the centres."""

from heldout.pipeline.job import Job
from heldout.resample.assign import assign


def main(job: Job) -> None:
    job.save(fold=assign(job.sample(), **job["how"]))
