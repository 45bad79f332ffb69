"""Work out one model's calibration, ROC curves and net benefit under every design."""

from heldout.pipeline.job import Job
from heldout.resample.calibrate import curve_tables, group_table, subgroup_tables, use_tables
from heldout.resample.gather import with_updates
from heldout.tables import Tables, extend


def main(job: Job) -> None:
    tables: Tables = {}
    for scored, lead in with_updates(job["sets"], job.sample):
        found = {"calibration": group_table(scored, job["calibration"])}
        if lead:
            found |= curve_tables(scored) | use_tables(scored, job["thresholds"])
        if lead and scored.key["model"] == job["model"]:
            found |= subgroup_tables(scored, job["subgroups"], job["min_events"])
        extend(tables, found, **scored.key)
    job.save(tables=tables)
