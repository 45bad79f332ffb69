"""Develop one model on the development part of a split, and predict every row with it."""

from heldout import bundles
from heldout.model.explain import describe_development
from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.folds import record, selected
from heldout.streams import Purpose


def main(job: Job) -> None:
    procedure = Procedure(job.sample(), job.spec)
    weights = 1.0 - bundles.load(job["assignment"])["fold"][0]
    developed = procedure.develop_one(weights, (job["seed"], Purpose.SPLIT))
    about = describe_development(procedure, developed)
    job.save(lp=developed.lp, log=[record(developed)], selected=selected(developed), **about)
