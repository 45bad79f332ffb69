"""Write every table as CSV, and record what the run was made from."""

import json
from pathlib import Path

from heldout import bundles
from heldout.files import replacing_folder, write_if_changed
from heldout.pipeline.job import Job
from heldout.report.collect import collect
from heldout.spec import Analysis
from heldout.tables import write_table


def main(job: Job) -> None:
    results, provenance = Path(job["results"]), job["provenance"]
    cleaned = bundles.load(job.cleaned / "about.npz")
    tables = collect(cleaned, map(bundles.values, job["parts"]), Analysis(provenance["config"]))
    with replacing_folder(results / "tables") as folder:
        for name, rows in tables.items():
            write_table(folder / f"{name}.csv", rows)
    write_if_changed(results / "provenance.json", json.dumps(provenance, indent=1) + "\n")
    bundles.save(results / "work" / "tables.npz", cleaned | {"tables": tables})
