"""Write the tables, models, predictions, figures and page, and publish them together."""

import shutil
from pathlib import Path

from heldout.config.jobs import Report
from heldout.files import remove
from heldout.pipeline.publish import publish, report_key
from heldout.report import export
from heldout.report.answer import closing_lines
from heldout.report.findings import as_rows, findings
from heldout.report.methods_text import paragraphs
from heldout.report.page import write_page
from heldout.report.results import Results
from heldout.sample import load_samples


def main(settings: Report, data: Path, output: Path) -> None:
    """`output` keeps the tables and the closing lines, for `heldout.run` and `heldout run`."""
    samples, draft = load_samples(data), output / "draft"
    results = Results.load(settings, data, samples)
    folder = Path("results", settings.analysis.name)
    remove(output)
    shutil.copytree(data / "data", draft / "data")
    export.write_folds(draft / "data" / "folds.parquet", settings.predicted, results.sample)
    export.write_predictions(draft / "predictions", settings.predicted, samples)
    export.write_models(draft / "models", results)
    results.tables.add("findings", as_rows(findings(results)))
    text = paragraphs(results)
    results.tables.add("methods", {"topic": list(text), "text": list(text.values())})
    export.write_tables(draft, results)
    write_page(draft, results)
    results.tables.write_parquet(output / "tables")
    (output / "closing.txt").write_text(
        closing_lines(results, folder / "report.html"), encoding="utf-8"
    )
    publish(draft, folder, report_key(settings))
    remove(draft)
