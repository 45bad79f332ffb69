"""Turn an analysis into jobs. Cleaning comes first; what it finds decides the rest."""

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from heldout.files import write_if_changed
from heldout.paths import SCRIPTS
from heldout.pipeline.digests import digest, remembered_sha256, source_digest, versions
from heldout.pipeline.tasks import Tasks, job_file
from heldout.pipeline.validation import Validation
from heldout.pipeline.workload import Workload
from heldout.spec import Analysis


class Plan:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.config = analysis, analysis.config
        self.name: str = self.config["name"]
        self.results = Path("results", self.name)
        self.tasks = Tasks(self.results / "work")
        spec = analysis.cleaning
        paths = [Path(spec.source.path), *(Path(c["path"]) for c in spec.external.values())]
        memory = self.tasks.work / "digests"
        self.sha256 = {str(path): remembered_sha256(path, memory) for path in paths}
        # A cell takes some four bytes of a text file, and less of a compressed one.
        size = sum(p.stat().st_size / (4 if p.suffix in (".csv", ".tsv") else 1) for p in paths)
        self.clean = self.tasks.add("clean", Workload(size), spec=asdict(spec), sha256=self.sha256)
        self.tasks.cleaned = self.clean
        self.provenance = {"config": self.config, "sha256": self.sha256, "versions": versions()}
        # The finished results have fixed names, so this file changes whenever they must.
        self.trigger = str(self.tasks.work / "current.txt")
        sources = [source_digest(script.stem) for script in sorted(SCRIPTS.glob("*.py"))]
        write_if_changed(Path(self.trigger), digest([self.clean, self.provenance, sources]))

    @property
    def clean_key(self) -> str:
        return Path(self.clean).name

    @cached_property
    def final(self) -> dict[str, str]:
        """The job files of `tables`, `export`, `report` and `tidy`. Only once cleaning has run."""
        summary = json.loads(Path(self.clean, "summary.json").read_text(encoding="utf-8"))
        results = Validation(self.analysis, self.tasks, summary)
        common = {
            "results": str(self.results),
            "provenance": self.provenance,
            "data": self.clean_key,
        }
        parts, load = results.parts(), Workload(results.rows * 10 * self.config["repeats"])
        fits = {spec.name: results.fit(spec) for spec in self.analysis.models}
        sets = [s for spec in self.analysis.models for s in results.sets(spec)]
        outputs = {
            "tables": self.tasks.add("tables", load, parts=parts, **common),
            "export": self.tasks.add("export", load, parts=parts, sets=sets, **common),
            "report": self.tasks.add("report", load, fits=fits, **common),
        }
        outputs["tidy"] = self.tasks.add("tidy", Workload(0), keep=sorted(self.tasks.keys))
        return {stage: job_file(output) for stage, output in outputs.items()}
