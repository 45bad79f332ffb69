"""Describe the patients of each cohort."""

from heldout.data.describe import describe
from heldout.pipeline.job import Job


def main(job: Job) -> None:
    samples = {name: job.sample(name) for name in job["data"]}
    job.save(tables=describe(samples, job["predictors"], job["outcome"]))
