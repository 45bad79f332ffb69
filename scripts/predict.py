"""Predict a share of the folds, each from a model developed without it."""

from heldout import bundles
from heldout.model.procedure import Procedure
from heldout.pipeline.job import Job
from heldout.resample.folds import predict_folds


def main(job: Job) -> None:
    procedure = Procedure(job.sample(), job.spec)
    fold = bundles.load(job["assignment"])["fold"]
    job.save(**predict_folds(procedure, fold, job["seed"], job["part"], job["parts"], job.progress))
