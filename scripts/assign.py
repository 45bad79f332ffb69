"""Assign the rows to the split, the folds or the centres."""

from heldout.pipeline.job import Job, run
from heldout.resample.assign import assign


def main(job: Job) -> None:
    job.save(fold=assign(job.sample(), **job["how"]))


if __name__ == "__main__":
    run(main)
