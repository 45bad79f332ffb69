"""Read the data files, stop on any doubt, apply the fixed rules, and describe the patients."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from heldout import store
from heldout.config.jobs import Clean
from heldout.config.spec import MAIN
from heldout.data.about import About, cleaning_tables
from heldout.data.cohorts import clean_cohorts
from heldout.data.describe import describe
from heldout.errors import UserError
from heldout.files import replacing_folder
from heldout.formula.syntax import names_in, parse, walk
from heldout.pipeline.keys import file_sha256
from heldout.pipeline.workload import Sizes, effort
from heldout.sample import Sample, save_samples


def main(settings: Clean, output: Path) -> None:
    cohorts = clean_cohorts(settings.spec)
    for path, sha256 in settings.sha256.items():
        if file_sha256(path) != sha256:
            raise UserError(f"'{path}' changed during the run. Start it again.")
    about = About.of(cohorts[MAIN], settings.spec)
    tables = cleaning_tables(cohorts, about.predictors)
    samples = {name: cohort.sample for name, cohort in cohorts.items()}
    del cohorts  # they hold the files' cells, which take more memory than all the rest
    with replacing_folder(output) as folder, ThreadPoolExecutor(1) as aside:
        written = aside.submit(save_samples, folder, samples)
        tables.include(describe(samples, about.predictors, _in_factor(settings)))
        store.save(folder / "about.pkl", about)
        _sizes(samples, settings).save(folder)
        tables.write_parquet(folder / "tables")
        written.result()


def _in_factor(settings: Clean) -> list[str]:
    calls = (node for demand in settings.spec.demands for node in walk(parse(demand.formula)))
    return names_in(*(node for node in calls if node.op == "factor"))


def _sizes(samples: dict[str, Sample], settings: Clean) -> Sizes:
    table = samples[MAIN].table
    values = {name: len(column.levels or ()) for name, column in table.items()}
    values |= {name: len(table[name].present()) for name in _in_factor(settings) if name in table}
    factors = [name for name, column in table.items() if column.levels]
    return Sizes(
        max(sample.n for sample in samples.values()),
        values,
        factors,
        list(samples[MAIN].dot),
        effort(settings.spec.timing),
    )
