from pathlib import Path
from heldout.pipeline.job import Job, run
def main(job):
    r=Path(job["results"]); (r/"figures").mkdir(); (r/"report.html").write_text("x"); (r/"work/headline.txt").write_text("x")


if __name__ == "__main__":
    run(main)
