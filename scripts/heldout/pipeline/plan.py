"""Work out the path and the settings of every job from the config, before any data are read.

The rules say how the jobs depend on each other. The paths here are the ones that they match.
"""

import math
import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass, replace
from functools import partial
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
_MOST_IN_A_JOB = 16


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


def _fit(spec: ModelSpec, seed: int, fits: int = 1) -> jobs.Fit:
    return jobs.Fit(spec, seed if spec.seeded else 0, fits=fits)


def _as_score(predicted: Predicted, spec: ModelSpec) -> Predicted:
    return replace(predicted, score=spec.score, score_sign=spec.score_sign)


class Plan:
    def __init__(self, analysis: Analysis, in_conda: bool = False) -> None:
        self.analysis, cleaning = analysis, analysis.cleaning
        self.results = Path("results", analysis.name)
        # By the path of its output, each after the jobs that it needs.
        self.jobs: dict[str, Job] = {}
        # For each path that a job's settings may name, the output that holds it.
        self._within: dict[str, str] = {}
        files = [
            cleaning.source.path,
            *(cohort.source.path for cohort in cleaning.external.values()),
        ]
        memory = self.results / "work" / "digests"
        self.sha256 = {file: remembered_sha256(Path(file), memory) for file in files}
        named = {name for demand in cleaning.demands for name in demand.inputs([])}
        sizes = workload.guessed_sizes(Path(files[0]), len(named))
        self.sizes = replace(sizes, effort=workload.effort(cleaning.timing))

        clean = jobs.Clean(cleaning, self.sha256)
        self.work = self.results / "work" / f"data-{digest([clean, software_digest(in_conda)])}"
        self.cleaned = self._add("clean", "cleaned", clean)
        self.company = self._company()
        self.fits = {spec.name: self._fit(spec) for spec in analysis.models}
        self.predicted = [
            _as_score(found, spec) for spec in analysis.models for found in self._predicted(spec)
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
            needs: dict[str, dict[str, None]] = defaultdict(dict)
            for text in dict.fromkeys(_texts(settings)):
                if holder := self._within.get(text):
                    needs[self.jobs[holder].rule][holder] = None
            self.jobs[output] = Job(rule, settings, code, {k: list(v) for k, v in needs.items()})
            self._within[output] = output
        return output

    def _company(self) -> dict[str, list[ModelSpec]]:
        """For each model, those that it shares its jobs with. Two groups keep two cores busy."""
        models = self.analysis.models
        quick = [] if self.analysis.jobs else [spec for spec in models if self._is_quick(spec)]
        count = max(2, math.ceil(len(quick) / _MOST_IN_A_JOB))
        groups = [quick[start::count] for start in range(count)]
        shared = {spec.name: group for group in groups for spec in group}
        return {spec.name: shared.get(spec.name, [spec]) for spec in models}

    def _is_quick(self, spec: ModelSpec) -> bool:
        """Whether its folds and its replicates would each be left in one job."""
        analysis = self.analysis
        folds = max([_USUAL_FOLDS, *(k for k in analysis.folds if isinstance(k, int))])
        work = (
            jobs.Fit(spec, 0, fits=folds * analysis.repeats),
            jobs.Bootstrap(spec, 0, analysis.bootstrap, []),
        )
        is_short = all(workload.seconds(own, self.sizes) <= workload.QUICK for own in work)
        return is_short and spec.bootstraps and not spec.existing

    def _task(self, rule: str, path: str, spec: ModelSpec, task: Callable[[ModelSpec], Any]) -> str:
        """The output for one model. Its job has the same task for each model of its company."""
        company = self.company[spec.name]
        name = _slug(company[0].name) + (f"+{len(company) - 1}" if company[1:] else "")
        folder = self._add(rule, f"{rule}/{name}/{path}", jobs.Tasks(list(map(task, company))))
        output = str(jobs.Tasks.output(folder, company.index(spec)))
        self._within[output] = folder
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
        return self._task("fit", "{key}", spec, partial(_fit, seed=self.analysis.seeds[0]))

    def _scatter(
        self,
        rule: str,
        folder: str,
        spec: ModelSpec,
        whole: Callable[[ModelSpec], Any],
        pieces: int,
    ) -> list[str]:
        chosen = self.analysis.jobs.get("folds" if rule == "predict" else rule)
        parts = workload.job_count(workload.seconds(whole(spec), self.sizes), pieces, chosen)
        folder += f"/{digest(list(map(whole, self.company[spec.name])))}"

        def part(number: int) -> str:
            share, path = Share(number, parts), f"{folder}/part{number + 1}of{parts}"
            return self._task(rule, path, spec, lambda own: replace(whole(own), share=share))

        return list(map(part, range(parts)))

    def _bootstrap(self, spec: ModelSpec, seed: int) -> list[str]:
        count = self.analysis.bootstrap if spec.bootstraps else 0
        whole = partial(
            jobs.Bootstrap, seed=seed, replicates=count, thresholds=self.analysis.thresholds
        )
        blocks = math.ceil(count / BOOTSTRAP_BLOCK)
        return self._scatter("bootstrap", f"seed{seed}", spec, whole, blocks)

    def _held_out(self, spec: ModelSpec, resampling: Resampling) -> Predicted:
        analysis, design, setting = self.analysis, resampling.design, resampling.setting
        name, assignment = self._assign(resampling)
        folds = setting if design == "cv" and isinstance(setting, int | str) else None
        key = Key(spec.name, design, None, None if design == "centre" else resampling.seed, folds)
        lead = resampling.seed == analysis.seeds[0] and folds in (None, analysis.folds[0])
        found = Predicted(key, "fit", [self.fits[spec.name]], assignment, lead, resampling.repeats)
        if spec.existing:
            return found
        whole = partial(_fit, seed=resampling.seed)
        if design == "split":
            path = self._task("split", f"{name}/{{key}}", spec, whole)
            return replace(found, rule="split", paths=[path])
        fits = (setting if isinstance(setting, int) else _USUAL_FOLDS) * resampling.repeats
        most = fits if isinstance(setting, int) else analysis.jobs.get("folds", fits)
        paths = self._scatter("predict", name, spec, partial(whole, fits=fits), most)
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
            f"external/{_slug(spec.name)}/{_slug(cohort)}/{{key}}.pkl",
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
            [_as_score(self._held_out(spec, resampling), spec) for spec in models]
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
            {spec.name: spec for spec in analysis.models},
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
