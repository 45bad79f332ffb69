"""The figures of the first screen: for the model with the least error, allowing for its choice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import ModelSpec
from heldout.config.spec import MAIN, Key
from heldout.measures import MEASURES
from heldout.streams import Purpose, with_replacement
from heldout.tables import Tables, key_columns
from heldout.validate.compare import scores
from heldout.validate.performance import Performance
from heldout.validate.predictions import Predictions

# A model's rows of `performance` under one design, by metric.
Measured = Mapping[str, Performance]

_MOST_REPLICATES, _FEWEST_REPLICATES, _DRAWS = 1000, 100, 2_000_000


def unbiased_metric(metric: str, design: str, measured: Measured) -> str:
    """Pooling ranks patients of different folds against each other, which biases a ranking."""
    within = measured.get(MEASURES[metric].within_folds or "")
    if design == "cv" and within and np.isfinite(within.estimate):
        return within.metric
    return metric


def for_new_patients(
    metric: str, design: str, measured: Measured, shift: float = 0.0
) -> Performance:
    """A figure with an interval that covers, where `performance` has the published one."""
    row, measure = measured[metric], MEASURES[metric]
    source = measured[unbiased_metric(metric, design, measured)]
    se = np.fmax(row.covering_se, source.covering_se)
    se = np.hypot(se, shift)  # a correction is about as uncertain as it is large
    estimate = float(np.clip(source.estimate + shift, *measure.bounds))
    lower, upper = measure.limits(estimate, se)
    return replace(row, estimate=estimate, lower=lower, upper=upper, se=se)


def _linearised(models: list[Predictions]) -> dict[str, tuple[Floats, Floats]]:
    """For each measure: every model's value, and each patient's influence on it."""
    unit = models[0].sample.unit
    steady = (replace(model, instability=None) for model in models)
    each = [[scores(model, repeat) for repeat in range(len(model.lp))] for model in steady]
    found = {}
    for metric in each[0][0]:
        values = [np.mean([own[metric].value for own in repeats]) for repeats in each]
        influences = [
            np.array([own[metric].influence for own in repeats]).mean(axis=0) for repeats in each
        ]
        by_patient = np.array([np.bincount(unit, own) for own in influences], float)
        found[metric] = np.array(values), by_patient
    return found


def selection_bias(models: list[Predictions], error: str, best: int, seed: int) -> dict[str, float]:
    """What to add to each of the best model's figures (Tsamardinos et al. 2018).

    In each bootstrap sample of patients the choice is made again, and the winner is scored on the
    patients left out. Scores under other weights come from influence values, with no refit.
    """
    linear = _linearised(models)
    errors, error_influence = linear[error]
    count = error_influence.shape[1]
    replicates = int(np.clip(_DRAWS // count, _FEWEST_REPLICATES, _MOST_REPLICATES))
    shifts = dict.fromkeys(linear, 0.0)
    for number in range(replicates):
        drawn = with_replacement((seed, Purpose.SELECTION, number), count)
        times = np.bincount(drawn, minlength=count)
        winner, left_out = int(np.argmin(errors + error_influence @ times)), times == 0
        if winner != best and left_out.any():
            for metric, (values, influence) in linear.items():
                among_left_out = (influence[winner] - influence[best])[left_out].mean() * count
                shifts[metric] += (values[winner] - values[best] + among_left_out) / replicates
    # Allowing for a choice never flatters.
    return {
        metric: min(shift, 0) if MEASURES[metric].higher_is_better else max(shift, 0)
        for metric, shift in shifts.items()
    }


def allows_for_choice(models: Sequence[ModelSpec]) -> bool:
    """A study of published models or scores develops nothing, and reports each as observed."""
    return not all(model.existing or model.score for model in models)


def headline(
    candidates: list[Predictions],
    measured: Mapping[Key, Measured],
    seed: int,
    chosen: str | None = None,
    corrects: bool = True,
) -> Tables:
    """`candidates` score all rows, under one design. `measured` is for the first seed."""
    roles, keys = candidates[0].sample.outcome.roles, [model.key for model in candidates]
    best = int(np.argmin([measured[key][roles.error].estimate for key in keys]))
    if chosen:
        best = [key.model for key in keys].index(chosen)
    shifts = selection_bias(candidates, roles.error, best, seed) if corrects and keys[1:] else {}
    tables = Tables()
    others = [key for key in measured if key.model == keys[best].model and key != keys[best]]
    for key in [keys[best], *others]:
        for metric in (roles.lead, roles.second, *roles.also):
            chosen_on = unbiased_metric(metric, keys[best].design, measured[keys[best]])
            # The other designs on the main data share the luck of the choice. A cohort does not.
            shift = shifts.get(chosen_on, 0.0) if key.cohort in (None, MAIN) else 0.0
            row = for_new_patients(metric, key.design, measured[key], shift)
            figures = {name: getattr(row, name) for name in ("estimate", "lower", "upper")}
            own = {"metric": metric, **figures, "for_choice": shift}
            whose = {k: v for k, v in key_columns(key).items() if k not in ("seed", "folds")}
            tables.add("headline", [own], **whose)
    return tables
