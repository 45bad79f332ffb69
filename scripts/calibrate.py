"""Work out every model's calibration, ROC curves and net benefit under every design."""

from dataclasses import replace
from pathlib import Path

from heldout.config.jobs import Calibrate
from heldout.sample import load_samples
from heldout.tables import Tables, key_columns
from heldout.validate.calibrate import (
    by_completeness,
    curve_tables,
    groups,
    subgroup_curves,
    use_tables,
)
from heldout.validate.gather import with_updates
from heldout.validate.points import points_table


def main(settings: Calibrate, data: Path, output: Path) -> None:
    tables = Tables()
    for found in with_updates(settings.predicted, load_samples(data)):
        for predictions in found.by_horizon():
            own = Tables(calibration=groups(predictions, settings.calibration))
            if found.lead:
                own.include(curve_tables(predictions))
                own.include(use_tables(predictions, settings.thresholds))
            if found.lead and not found.is_update:
                own.include(subgroup_curves(predictions, settings.subgroups, settings.min_events))
            if found.lead and not found.is_update and found.key.design in ("cv", "external"):
                model = settings.models[found.key.model]
                demands, dot = model.demands(), found.sample.dot
                inputs = [name for demand in demands for name in demand.inputs(dot)]
                own.include(by_completeness(predictions, inputs, settings.min_events))
                if model.score:
                    own.include(points_table(predictions, model.score_sign))
            tables.include(own, **key_columns(predictions.key))
        sample, key = found.sample, found.key
        if (
            sample.outcome.times
            and found.lead
            and not found.is_update
            and key.design in ("cv", "external")
        ):
            own = sample.outcome.over_time(found.over_time(), sample.observed)
            tables.include(own, **key_columns(replace(key, horizon=sample.outcome.horizons[0])))
    tables.save(output)
