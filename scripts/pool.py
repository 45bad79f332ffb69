"""Measure one model's performance under every design."""

from heldout import bundles
from heldout.pipeline.job import Job
from heldout.resample.bootstrap import merged
from heldout.resample.gather import logged, with_updates
from heldout.resample.optimism import bootstrap_tables
from heldout.resample.pool import performance_tables
from heldout.tables import Tables, extend


def main(job: Job) -> None:
    tables: Tables = {}
    for scored, lead in with_updates(job["sets"], job.sample):
        groups = job["subgroups"] if lead and scored.key["model"] == job["model"] else []
        found = performance_tables(scored, groups, job["centre"], job["min_events"])
        extend(tables, found, **scored.key)
    for source in job["sets"]:
        extend(tables, logged(source), **source["key"])
    for position, bootstrap in enumerate(job["bootstraps"]):
        replicates = merged([bundles.load(path) for path in bootstrap["pieces"]])
        key = {"model": job["model"], "design": "bootstrap", "cohort": None}
        key |= {"seed": bootstrap["seed"], "folds": None}
        found = bootstrap_tables(replicates, job.sample(), job["parameters"], lead=position == 0)
        extend(tables, found, **key)
    job.save(tables=tables)
