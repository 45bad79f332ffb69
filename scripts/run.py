"""Start the script that a job's settings name: run.py LOG SETTINGS [INPUT ...] [OUTPUT]."""

import gc
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# In a wheel the library lies further up, where another environment's Python would not look.
if not Path(__file__).with_name("heldout").is_dir():
    sys.path.append(str(Path(__file__).resolve().parents[3]))

from heldout import store
from heldout.config.jobs import Job, Tasks
from heldout.errors import PROBLEM, UserError, concerning
from heldout.files import replacing_folder
from heldout.pipeline.keys import code_digest


def run(job: Job, *paths: Path) -> None:
    if code_digest(with_report=job.rule == "report") != job.code:
        raise UserError("heldout's code changed during the run. Start it again.")
    if not isinstance(job.settings, Tasks):
        _call(job.rule, job.settings, *paths)
        return
    *inputs, output = paths
    with replacing_folder(output) as draft:
        for position, task in enumerate(job.settings.each):
            _call(job.rule, task, *inputs, Tasks.output(draft, position))


def _call(script: str, settings: object, *paths: Path) -> None:
    model = getattr(settings, "model", None)
    with concerning(f"models.{model.name}" if model else ""):
        import_module(script).main(settings, *paths)


def main(log: Path, settings: Path, *paths: Path) -> int:
    log.write_text("")
    try:
        run(store.load(settings, Job), *paths)
    except (UserError, OSError, MemoryError) as error:
        message = f"{PROBLEM}{str(error) or 'there is not enough memory.'}\n"
    except Exception:
        message = f"{PROBLEM}it met a fault of its own. Please report it.\n{traceback.format_exc()}"
    else:
        return 0
    print(message, file=sys.stderr)
    # The workflow reads this back to show it last, also from another machine.
    with suppress(OSError):  # the disk may be too full for it
        log.write_text(message, encoding="utf-8")
    return 1


if __name__ == "__main__":
    # A job makes next to no cyclic garbage, but looking for it takes a third of a short one.
    gc.set_threshold(1_000_000)
    status = main(*map(Path, sys.argv[1:]))
    gc.freeze()
    sys.exit(status)
