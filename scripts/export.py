"""Write the model files and the row-level held-out predictions."""

from pathlib import Path

from heldout import bundles
from heldout.files import replacing_folder
from heldout.pipeline.job import Job
from heldout.report.export import write_models, write_predictions
from heldout.resample.gather import with_updates


def main(job: Job) -> None:
    results, cleaned = Path(job["results"]), bundles.load(job.cleaned / "about.npz")
    with replacing_folder(results / "models") as folder:
        write_models(folder, cleaned, [bundles.values(path) for path in job["parts"]])
    with replacing_folder(results / "predictions") as folder:
        write_predictions(folder, (scored for scored, _ in with_updates(job["sets"], job.sample)))
