"""Draw the figures and write the report, from the tables."""

from pathlib import Path

from heldout import bundles
from heldout.files import replacing, replacing_folder
from heldout.pipeline.job import Job
from heldout.report.answer import headline
from heldout.report.page import page, panels_of, sections_of
from heldout.report.render import render
from heldout.report.results import Results


def main(job: Job) -> None:
    folder = Path(job["results"])
    models = {name: bundles.values(fit)["models"][name] for name, fit in job["fits"].items()}
    results = Results(bundles.values(folder / "work" / "tables.npz"), job["provenance"], models)
    sections = sections_of(results)
    with replacing_folder(folder / "figures") as figures:
        render(panels_of(sections), figures, threads=job.threads, **results.config["figures"])
    report = folder / "report.html"
    with replacing(report) as draft:
        draft.write_text(page(results, sections, folder / "figures"), encoding="utf-8")
    (folder / "work" / "headline.txt").write_text(headline(results, report), encoding="utf-8")
