"""Compare the models in pairs, on the rows that each design scores."""

from heldout.pipeline.job import Job
from heldout.resample.compare import comparisons
from heldout.resample.gather import gather


def main(job: Job) -> None:
    rows = []
    for group in job["groups"]:
        rows += comparisons([gather(found, job.sample) for found in group])
    job.save(tables={"comparisons": rows})
