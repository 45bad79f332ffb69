"""Job files. Each holds all that one job needs, and is named by a digest of it.

A result's path carries that digest. So a changed setting, data set or source file can never meet
an old result, an unchanged one finds its result again, and no job reads the config.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heldout.errors import PROBLEM
from heldout.files import write_if_changed
from heldout.pipeline.digests import digest, source_digest, versions
from heldout.pipeline.workload import Workload


class Output(str):
    """The path of another job's result. A job whose settings hold one waits for that job."""

    __slots__ = ()


def _outputs_in(value: Any) -> Iterator[str]:
    if isinstance(value, Output):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _outputs_in(item)


class Tasks:
    def __init__(self, work: Path) -> None:
        self.work = work
        # Where the cleaned data are. It is no part of a digest: the content of the data is.
        self.cleaned = ""
        self.keys: set[str] = set()

    def add(self, stage: str, workload: Workload, **settings: Any) -> Output:
        source = source_digest(stage)
        key = digest([stage, source, versions(), settings])
        path = self.work / stage / key
        output = Output(path if stage == "clean" else path.with_suffix(".npz"))
        if key not in self.keys:
            self.keys.add(key)
            job: dict[str, Any] = {"stage": stage, "source": source, "output": output}
            job["cleaned"] = self.cleaned
            job |= {"mem_mb": workload.mem_mb, "runtime": workload.runtime, "settings": settings}
            job["needs"] = list(dict.fromkeys(_outputs_in(settings)))
            write_if_changed(path.with_suffix(".json"), json.dumps(job))
        return output

    def problems(self, since: float) -> list[str]:
        """What these tasks have had to tell the user since a time."""
        logs = (p for p in self.work.glob("*/*.log") if p.stem in self.keys)
        texts = (p.read_text(encoding="utf-8") for p in logs if p.stat().st_mtime >= since)
        return sorted({text[text.index(PROBLEM) :].strip() for text in texts if PROBLEM in text})


def job_file(output: str) -> str:
    return str(Path(output).with_suffix(".json"))


def read_job(path: str | Path) -> dict[str, Any]:
    return json.loads(Path(path).read_text(encoding="utf-8"))
