"""Work out the path and the settings of every job from the config, before any data are read.

The rules say how the jobs depend on each other. The paths here are the ones that they match.
"""

import math
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

from heldout.config import jobs
from heldout.config.jobs import Job, Predicted, Share
from heldout.config.models import ModelSpec
from heldout.config.spec import BOOTSTRAP_BLOCK, MAIN, Analysis, FromDate, Key, Resampling
from heldout.files import write_if_changed
from heldout.pipeline import workload
from heldout.pipeline.keys import code_digest, digest, remembered_sha256, software_digest

# Where the number of folds is that of a column's values, which only `clean` will know.
_USUAL_FOLDS = 10


def settings_file(output: Path | str) -> Path:
    return Path(output).with_suffix(".settings")


def _slug(text: object) -> str:
    """For people to read. The key beside it tells two alike apart."""
    return re.sub(r"[^A-Za-z0-9-]", "_", str(text))[:40]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from _texts(vars(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


class Plan:
    def __init__(self, analysis: Analysis, in_conda: bool = False) -> None:
        self.analysis, cleaning = analysis, analysis.cleaning
        self.results = Path("results", analysis.name)
        # By the path of its output, each after the jobs that it needs.
        self.jobs: dict[str, Job] = {}
        files = [
            cleaning.source.path,
            *(cohort.source.path for cohort in cleaning.external.values()),
        ]
        memory = self.results / "work" / "digests"
        self.sha256 = {file: remembered_sha256(Path(file), memory) for file in files}
        named = {name for demand in cleaning.demands for name in demand.inputs([])}
        sizes = workload.guessed_sizes(workload.estimated_cells(Path(files[0])), len(named))
        self.sizes = replace(sizes, effort=workload.effort(cleaning.timing))

        clean = jobs.Clean(cleaning, self.sha256)
        self.work = self.results / "work" / f"data-{digest([clean, software_digest(in_conda)])}"
        self.cleaned = self._add("clean", "cleaned", clean)
        self.fits = {spec.name: self._fit(spec) for spec in analysis.models}
        self.predicted = [
            replace(found, score=spec.score)
            for spec in analysis.models
            for found in self._predicted(spec)
        ]
        self.report = self._report()
        kept = [
            str(self.work.parent / "digests"),
            str(self.work.parent / "report"),
            str(self.work / "tidy"),
            *self.jobs,
        ]
        self.tidy = self._add("tidy", "tidy/{key}", jobs.Tidy(str(self.work.parent), kept))

    def _add(self, rule: str, path: str, settings: Any) -> str:
        """{key} in the path stands for a digest of the settings."""
        code = code_digest(with_report=rule == "report")
        output = str(self.work / path.replace("{key}", digest([settings, code])))
        if output not in self.jobs:
            needs = defaultdict(list)
            for text in dict.fromkeys(_texts(settings)):
                if text in self.jobs:
                    needs[self.jobs[text].rule].append(text)
            self.jobs[output] = Job(rule, settings, code, dict(needs))
        return output

    def write(self) -> None:
        """A file's name settles its content, so a run that is then refused misleads no other."""
        for output, job in self.jobs.items():
            if not (path := settings_file(output)).exists():
                write_if_changed(path, pickle.dumps(job))

    def _assign(self, resampling: Resampling) -> tuple[str, str]:
        """Its name in paths, and the path of its folds."""
        setting = resampling.setting
        if resampling.is_random:
            what = "folds" if resampling.design == "cv" else "share"
            name = f"seed{resampling.seed}_{what}{setting}"
            name += f"_repeats{resampling.repeats}_{resampling.draws}"
        else:
            resampling = Resampling(resampling.design, setting)
            column = setting.column if isinstance(setting, FromDate) else setting
            name = f"{_slug(column)}_{digest(setting)}"
        name = f"{resampling.design}_{name}"
        return name, self._add("assign", f"assign/{name}.npy", jobs.Assign(resampling))

    def _fit(self, spec: ModelSpec) -> str:
        seed = self.analysis.seeds[0] if spec.seeded else 0
        return self._add("fit", f"fit/{_slug(spec.name)}/{{key}}.pkl", jobs.Fit(spec, seed))

    def _scatter(
        self, rule: str, folder: str, whole: Any, pieces: int, chosen: int | None
    ) -> list[str]:
        parts = workload.job_count(workload.seconds(whole, self.sizes), pieces, chosen)
        return [
            self._add(
                rule,
                f"{folder}/{digest(whole)}/part{part + 1}of{parts}.pkl",
                replace(whole, share=Share(part, parts)),
            )
            for part in range(parts)
        ]

    def _bootstrap(self, spec: ModelSpec, seed: int) -> list[str]:
        count = self.analysis.bootstrap if spec.bootstraps else 0
        whole = jobs.Bootstrap(spec, seed, count, self.analysis.thresholds)
        folder, blocks = (
            f"bootstrap/{_slug(spec.name)}/seed{seed}",
            math.ceil(count / BOOTSTRAP_BLOCK),
        )
        return self._scatter(
            "bootstrap", folder, whole, blocks, self.analysis.jobs.get("bootstrap")
        )

    def _held_out(self, spec: ModelSpec, resampling: Resampling) -> Predicted:
        analysis, design, setting = self.analysis, resampling.design, resampling.setting
        name, assignment = self._assign(resampling)
        folds = setting if design == "cv" and isinstance(setting, int | str) else None
        key = Key(spec.name, design, None, None if design == "centre" else resampling.seed, folds)
        lead = resampling.seed == analysis.seeds[0] and folds in (None, analysis.folds[0])
        found = Predicted(key, "fit", [self.fits[spec.name]], assignment, lead, resampling.repeats)
        if spec.existing:
            return found
        whole, folder = (
            jobs.Fit(spec, resampling.seed if spec.seeded else 0),
            f"{_slug(spec.name)}/{name}",
        )
        if design == "split":
            return replace(
                found,
                rule="split",
                paths=[self._add("split", f"split/{folder}/{{key}}.pkl", whole)],
            )
        fits = (setting if isinstance(setting, int) else _USUAL_FOLDS) * resampling.repeats
        most = fits if isinstance(setting, int) else analysis.jobs.get("folds", fits)
        paths = self._scatter(
            "predict",
            f"predict/{folder}",
            replace(whole, fits=fits),
            most,
            analysis.jobs.get("folds"),
        )
        return replace(found, rule="predict", paths=paths)

    def _external(self, spec: ModelSpec, cohort: str) -> Predicted:
        analysis = self.analysis
        folds = analysis.folds[0] if isinstance(analysis.folds[0], int) else _USUAL_FOLDS
        job = jobs.External(
            spec,
            cohort,
            self.fits[spec.name],
            analysis.update,
            analysis.seeds[0],
            folds,
            analysis.draws,
        )
        path = self._add(
            "external",
            f"external/{_slug(spec.name)}/{Path(job.fit).stem}/{_slug(cohort)}/{{key}}.pkl",
            job,
        )
        return Predicted(Key(spec.name, "external", cohort), "external", [path])

    def _predicted(self, spec: ModelSpec) -> list[Predicted]:
        """An existing model is validated on the main data as on a cohort, and by its parts."""
        found = (
            []
            if spec.existing
            else [Predicted(Key(spec.name, "apparent"), "fit", [self.fits[spec.name]])]
        )
        for resampling in self.analysis.resamplings:
            if resampling.design != "cv" or not spec.existing:
                own = self._held_out(spec, resampling)
                if resampling.design == "split" and not spec.existing:
                    found.append(replace(own, key=replace(own.key, design="development")))
                found.append(own)
        cohorts = [MAIN] if spec.existing else []
        return found + [
            self._external(spec, cohort) for cohort in [*cohorts, *self.analysis.cleaning.external]
        ]

    def _compared(self) -> list[list[Predicted]]:
        """An existing model joins every design, as it needs no folds."""
        models, groups = self.analysis.models, defaultdict(list)
        for found in self.predicted:
            if found.key.design in ("apparent", "development", "external"):
                groups[replace(found.key, model="")].append(found)
        resamplings = [] if all(spec.existing for spec in models) else self.analysis.resamplings
        resampled = [
            [replace(self._held_out(spec, resampling), score=spec.score) for spec in models]
            for resampling in resamplings
        ]
        return [group for group in [*resampled, *groups.values()] if len(group) > 1]

    def _explain(self) -> jobs.Explain:
        splits = {
            found.key.model: found.paths[0]
            for found in self.predicted
            if found.rule == "split" and found.lead
        }
        return jobs.Explain(
            [
                jobs.Explained(
                    spec,
                    self.fits[spec.name],
                    splits.get(spec.name),
                    self._bootstrap(spec, self.analysis.seeds[0])
                    if spec.impute and spec.has_inference
                    else [],
                )
                for spec in self.analysis.models
            ],
            self.analysis.contrasts,
        )

    def _pool(self) -> jobs.Pool:
        analysis, decomposed = self.analysis, {}
        for spec in analysis.models:
            if analysis.truth and not spec.existing:
                name, _ = self._assign(analysis.resamplings[0])
                job = jobs.Decompose(spec, analysis.truth, analysis.seeds[0])
                decomposed[spec.name] = self._add(
                    "decompose", f"decompose/{_slug(spec.name)}/{name}/{{key}}.pkl", job
                )
        bootstrapped = [
            jobs.Bootstrapped(
                Key(spec.name, "bootstrap", seed=seed), paths, seed == analysis.seeds[0]
            )
            for spec in analysis.models
            for seed in analysis.seeds
            if (paths := self._bootstrap(spec, seed))
        ]
        return jobs.Pool(
            models=analysis.models,
            predicted=self.predicted,
            bootstrapped=bootstrapped,
            compared=self._compared(),
            decomposed=decomposed,
            subgroups=analysis.cleaning.subgroups,
            centre=analysis.centre,
            min_events=analysis.min_events,
            expected_r2=analysis.expected_r2,
            seed=analysis.seeds[0],
        )

    def _report(self) -> str:
        analysis = self.analysis
        calibrate = jobs.Calibrate(
            self.predicted,
            analysis.calibration,
            analysis.thresholds,
            analysis.cleaning.subgroups,
            analysis.min_events,
        )
        settings = {
            "explain": self._explain(),
            "pool": self._pool(),
            "calibrate": calibrate,
        }
        tables = {rule: self._add(rule, f"{rule}/{{key}}", own) for rule, own in settings.items()}
        report = jobs.Report(analysis, self.sha256, self.predicted, self.fits, tables)
        return self._add("report", "report/{key}", report)
