"""Split one model's held-out error into noise, bias² and variance, given the true mean."""

from heldout import bundles
from heldout.pipeline.job import Job
from heldout.resample.truth import decompose


def main(job: Job) -> None:
    fold = bundles.load(job["assignment"])["fold"][0]
    parts = decompose(job.sample(), job.spec, job["truth"], fold, job["seed"])
    job.save(tables={"bias_variance": [{"model": job.spec.name} | parts]})
