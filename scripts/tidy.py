"""Remove the intermediate files that the current config does not use."""

from heldout.files import remove
from heldout.pipeline.job import Job


def main(job: Job) -> None:
    work, keep = job.output.parents[1], {*job["keep"], job.output.stem}
    files = (path for path in work.glob("*/*") if path.parent.name != "digests")
    stale = [path for path in files if path.stem not in keep]
    for path in stale:
        remove(path)
    job.say(f"Removed {len(stale):,} old intermediate files from {work}.")
