"""Score a cohort with the frozen final model, then update the model there."""

from heldout import bundles
from heldout.model.portable import model_from_dict
from heldout.pipeline.job import Job
from heldout.resample.update import validate_and_update


def main(job: Job) -> None:
    model = model_from_dict(bundles.load(job["fit"])["models"][job.spec.name])
    settings = {key: job[key] for key in ("methods", "seed", "folds", "draws")}
    job.save(
        **validate_and_update(model, job.spec, job["name"], job.sample(job["name"]), **settings)
    )
