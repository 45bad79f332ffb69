"""Write the tables, models, predictions, figures and page, and publish them together."""

from pathlib import Path

from heldout.config.jobs import Report
from heldout.files import remove
from heldout.pipeline.publish import publish, report_key
from heldout.report import export
from heldout.report.answer import closing_lines
from heldout.report.findings import as_rows, findings
from heldout.report.methods_text import paragraphs
from heldout.report.results import Results
from heldout.report.workers import meanwhile
from heldout.sample import load_samples


def main(settings: Report, data: Path, output: Path) -> None:
    """`output` keeps the tables and the closing lines, for `heldout.run` and `heldout run`."""
    samples, draft = load_samples(data), output / "draft"
    results = Results.load(settings, data, samples)
    folder = Path("results", settings.analysis.name)
    remove(output)
    draft.mkdir(parents=True)
    results.tables.add("findings", as_rows(findings(results)))
    text = paragraphs(results)
    results.tables.add("methods", {"topic": list(text), "text": list(text.values())})

    def write_files() -> None:
        export.write_cleaned(draft / "data", samples)
        export.write_folds(draft / "data" / "folds.parquet", settings.predicted, results.sample)
        export.write_predictions(draft / "predictions", settings.predicted, samples)
        export.write_models(draft / "models", results)
        export.write_tables(draft, results)
        results.tables.write_parquet(output / "tables")

    with meanwhile([write_files]):
        from heldout.report.page import write_page  # the plotting libraries take as long to load
    write_page(draft, results)
    (output / "closing.txt").write_text(
        closing_lines(results, folder / "report.html"), encoding="utf-8"
    )
    publish(draft, folder, report_key(settings))
    remove(draft)
