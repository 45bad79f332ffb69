"""Start one rule's script: run.py JOB_FILE LOG THREADS. The job file names the script."""

import gc
import os
import sys
from importlib import import_module


def main() -> None:
    # Resamples run side by side as jobs. Within one, a single thread keeps every sum's rounding
    # the same, however many cores there are.
    for library in ("OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Collecting garbage during imports, and tidying up at exit, take a fifth of a short job.
    gc.set_threshold(200_000)

    from heldout.pipeline.job import Job

    job = Job(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    succeeded = job.run(lambda: import_module(job.stage).main(job))
    sys.stderr.flush()
    os._exit(0 if succeeded else 1)


if __name__ == "__main__":
    main()
