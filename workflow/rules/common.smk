import shlex
import sys
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

min_version("9.27")

# A checkout's own library comes before any installed copy.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parents[1] / "scripts"))
if not find_spec("heldout"):
    sys.exit(
        "This workflow was fetched without its library. Install that too: see docs/running.md."
    )

from heldout import store
from heldout.config.checks import load_analysis, with_shipped_data
from heldout.config.jobs import Job
from heldout.errors import PROBLEM, UserError
from heldout.paths import ENVIRONMENT, ROOT, SCRIPTS
from heldout.pipeline import workload
from heldout.pipeline.plan import Plan, settings_file
from heldout.pipeline.publish import request

STARTED = time.time()
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
WORK = "results/{name}/work/data-{data}"

# Snakemake would merge the example into a user's config, so it is loaded only if there is none.
if not workflow.configfiles and "models" not in config:

    configfile: str(ROOT / "config" / "config.yaml")


RESULTS = Path("results", str(config.get("name")).strip())

# A cluster job has its settings file. It never looks at the config, which may have been edited.
plan = None
if workflow.is_main_process:
    try:
        plan = Plan(load_analysis(with_shipped_data(config), workflow.configfiles), IN_CONDA)
        plan.write()
        REQUEST = request(plan)
    except (UserError, OSError) as error:
        sys.exit(f"\n{PROBLEM}{error}\n")
    RESULTS = plan.results
    logger.info(f"Results: {plan.results}")


wildcard_constraints:
    name="[^/]+",
    data="[0-9a-f]+",
    key="[0-9a-f]+",
    model="[^/]+",
    cohort="[^/]+",
    resampling="[^/]+",
    part=r"\d+of\d+",


def run_script(arguments):
    """The command for a job. The settings file among its arguments names the script."""
    start = shlex.join(["python" if IN_CONDA else sys.executable, str(SCRIPTS / "run.py")])
    literal = start.replace("{", "{{").replace("}", "}}")
    return f"{literal} {arguments}"


def needed_by(folder, *makers):
    """An input function that gathers what a job needs of the outputs of the `makers`."""

    def inputs(wildcards):
        job = store.load(f"{WORK}/{folder}/{{key}}.settings".format(**wildcards), Job)
        return [path for maker in makers for path in job.needs.get(maker, [])]

    return inputs


def data_files(wildcards):
    """Their content is in {data}, so their age says nothing."""
    job = store.load(f"{WORK}/cleaned.settings".format(**wildcards), Job)
    return [ancient(path) for path in job.settings.sha256]


def for_report(*makers):
    return lambda wildcards: [
        path for maker in makers for path in plan.jobs[plan.report].needs.get(maker, [])
    ]


cleaned_sizes = cache(workload.Sizes.load)


def cost(input):
    """Cells and seconds: from the size of the files for `clean`, and then from what it found."""
    settings = store.load(input.settings, Job).settings
    if not input.get("data"):
        return sum(workload.estimated_cells(Path(path)) for path in input.files), 0
    # In a dry run there are no cleaned data, and a guess will do.
    sizes = cleaned_sizes(input.data) if Path(input.data).exists() else plan.sizes
    return workload.cells(settings, sizes), workload.seconds(settings, sizes)


def memory(wildcards, input, attempt):
    return workload.memory_mb(cost(input)[0]) * 2 ** (attempt - 1)


def minutes(wildcards, input, attempt):
    return workload.minutes(*cost(input)) * 2 ** (attempt - 1)


def early_if_long(wildcards, input):
    """A long job that can't be divided goes before the folds. A short one fills a gap after them."""
    job = store.load(input.settings, Job)
    return 4.5 if plan and workload.seconds(job.settings, plan.sizes) > workload.LONG else 3


def show_closing_lines():
    closing = RESULTS / "work/report/closing.txt"
    if closing.exists() and closing.stat().st_mtime >= STARTED:
        print(f"\n{closing.read_text(encoding='utf-8')}", file=sys.stderr)


def show_problems():
    logs = [Path(output).with_suffix(".log") for output in plan.jobs] + [
        RESULTS / "work/report.log"
    ]
    recent = (log for log in logs if log.exists() and log.stat().st_mtime >= STARTED - 60)
    for problem in sorted({log.read_text(encoding="utf-8") for log in recent} - {""}):
        print(f"\n{problem}", file=sys.stderr)
