import shlex
import sys
import time
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A checkout's own library comes before any installed copy.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parents[1] / "scripts"))

from heldout.config import load_analysis
from heldout.errors import PROBLEM, UserError
from heldout.paths import ROOT, SCRIPTS
from heldout.pipeline.plan import Plan
from heldout.pipeline.tasks import read_job

STARTED = time.time()
ENVIRONMENT = str(ROOT / "environment.yml")
# Written into the command, since any `params` would make Snakemake import pandas at every start.
RUN = shlex.join([sys.executable, str(SCRIPTS / "run.py")]).replace("{", "{{").replace("}", "}}")
COMMAND = f"{RUN} {{input.job:q}} {{log:q}} {{threads}}"

# Snakemake would merge the example into a user's config, so it is loaded only if there is none.
if not workflow.configfiles and "models" not in config:

    configfile: str(ROOT / "config" / "config.yaml")

    if not Path(config["data"]["path"]).exists() and (ROOT / config["data"]["path"]).exists():
        config["data"]["path"] = str(ROOT / config["data"]["path"])


# A cluster job has its job file. It never looks at the config, which may have been edited since.
plan = None
if workflow.is_main_process:
    try:
        plan = Plan(load_analysis(config, workflow.configfiles))
    except UserError as error:
        sys.exit(f"\n{PROBLEM}{error}\n")


wildcard_constraints:
    name="[^/]+",
    key="[0-9a-f]{20}",


def job_of(stage, wildcards):
    return f"results/{wildcards.name}/work/{stage}/{wildcards.key}.json"


def inputs_of(stage):
    """A job's file and the results that it names. The file's content is in its name, not its age."""

    def inputs(wildcards):
        job = job_of(stage, wildcards)
        return {"job": ancient(job), "needs": read_job(job)["needs"]}

    return unpack(inputs)


def requests_of(stage):
    """Memory and minutes from the data's size, doubled at each retry."""

    def request(resource):
        return lambda wildcards, attempt: (
            read_job(job_of(stage, wildcards))[resource] * 2 ** (attempt - 1)
        )

    return {resource: request(resource) for resource in ("mem_mb", "runtime")}


def final_inputs_of(stage):
    """Named one by one, so that the names exist in a dry run that has yet to clean."""

    def job(wildcards):
        checkpoints.clean.get(name=plan.name, key=plan.clean_key)
        return plan.final[stage]

    return {"job": job, "needs": lambda wildcards: read_job(job(wildcards))["needs"]}


def current(wildcards):
    return [plan.trigger, plan.clean]


def published(wildcards):
    parts = ("report.html", "figures", "tables", "models", "predictions", "provenance.json")
    return [str(plan.results / part) for part in parts]


def lift_default_job_limit():
    """On one machine the limit on jobs a second spares nobody, and its timer delays the exit."""
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if workflow.local_exec and limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def show_headline():
    headline = plan.tasks.work / "headline.txt"
    if headline.exists() and headline.stat().st_mtime >= STARTED:
        print(f"\n{headline.read_text(encoding='utf-8')}", file=sys.stderr)


def show_problems():
    for problem in plan.tasks.problems(since=STARTED - 60):
        print(f"\n{problem}\n", file=sys.stderr)
