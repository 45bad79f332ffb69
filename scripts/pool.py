"""Measure every model's performance under every design, and compare the models."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from heldout import store
from heldout.config.jobs import Pool
from heldout.config.spec import MAIN
from heldout.learners import learner_for
from heldout.sample import Sample, load_samples
from heldout.tables import Tables, key_columns
from heldout.validate import optimism
from heldout.validate.bootstrap import merged
from heldout.validate.compare import comparisons
from heldout.validate.gather import gather, with_updates
from heldout.validate.headline import allows_for_choice, headline
from heldout.validate.performance import performance
from heldout.validate.pool import performance_tables
from heldout.validate.resamples import resample_tables
from heldout.validate.sample_size import sample_size
from heldout.validate.truth import Decomposition
from heldout.validate.verdicts import evidence, judge


def main(settings: Pool, data: Path, output: Path) -> None:
    samples, tables = load_samples(data), Tables()
    sample = samples[MAIN]
    parameters = {
        m.name: learner_for(sample, m).parameters for m in settings.models if not m.existing
    }
    best = None
    for horizon in sample.outcome.horizons:
        tables.include(_held_out(settings, samples, horizon, best))
        best = tables["headline"].model.iloc[0]
    judge(tables)
    tables.include(_bootstrapped(settings, samples, parameters))
    for model, path in settings.decomposed.items():
        tables.add("bias_variance", [store.load(path, Decomposition)], model=model)
    if sample.sampling is None:  # Riley's criteria are for no other sample
        tables.include(_sample_sizes(settings, samples, parameters))
    tables.save(output)


def _sample_sizes(settings: Pool, samples: dict[str, Sample], parameters: dict[str, int]) -> Tables:
    tables, sample = Tables(), samples[MAIN]
    for found in settings.predicted:
        if found.lead and found.key.design == "cv" and (count := parameters[found.key.model]):
            each = gather(found, samples).at(None).lp
            explained = float(np.mean([sample.outcome.explained(lp, sample.y) for lp in each]))
            own = sample_size(sample, count, explained, settings.expected_r2)
            tables.include(own, model=found.key.model)
    return tables


def _held_out(
    settings: Pool, samples: dict[str, Sample], horizon: float | None, best: str | None
) -> Tables:
    """`best` is the model that led at the first horizon."""
    tables, measured, candidates = Tables(), {}, []
    none_developed = all(model.existing for model in settings.models)
    for found in with_updates(settings.predicted, samples):
        predictions, leads = found.at(horizon), found.lead and not found.is_update
        key, rows = predictions.key, performance(predictions)
        if leads and key.held_out:
            measured[key] = {row.metric: row for row in rows}
            # The choice is among the models developed here, if there are any.
            if key.design == "cv" or (key.cohort == MAIN and none_developed):
                candidates.append(predictions)
        groups = settings.subgroups if leads else []
        own = performance_tables(predictions, rows, groups, settings.centre, settings.min_events)
        own.include(resample_tables(found.log, found.lead))
        tables.include(own, **key_columns(key))
    corrects = allows_for_choice(settings.models)
    tables.include(headline(candidates, measured, settings.seed, best, corrects))
    for group in settings.compared:
        tables.include(comparisons([gather(found, samples).at(horizon) for found in group]))
    return tables


def _bootstrapped(settings: Pool, samples: dict[str, Sample], parameters: dict[str, int]) -> Tables:
    tables, sample = Tables(), samples[MAIN]
    apparent = {own.key.model: own for own in settings.predicted if own.key.design == "apparent"}
    for bootstrap in settings.bootstrapped:
        for replicates in merged(bootstrap.paths):
            own = resample_tables([each.notes for each in replicates.each], bootstrap.lead)
            size = parameters[bootstrap.key.model]
            own.add("performance", rows := optimism.corrected_performance(replicates, sample, size))
            fitted = gather(apparent[bootstrap.key.model], samples).at(replicates.horizon)
            own.add("verdicts", evidence(fitted, rows, corrected=True))
            if bootstrap.lead:
                own.include(optimism.corrected_curves(replicates, sample))
                own.include(optimism.stability(replicates))
            tables.include(own, **key_columns(replace(bootstrap.key, horizon=replicates.horizon)))
    judge(tables, 0.2)  # on top of the others, so that the bootstrap changes none of their verdicts
    return tables
