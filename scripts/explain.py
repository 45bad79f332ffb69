"""Describe each final model: its coefficients, tests and effects."""

import json
from pathlib import Path

import numpy as np

from heldout import store
from heldout.config.jobs import Explain
from heldout.errors import UserError, suggestion
from heldout.files import replacing_folder
from heldout.learners import Developed, learner_for
from heldout.learners.nested import nested_tests
from heldout.sample import load_sample
from heldout.tables import Tables
from heldout.validate.bootstrap import merged


def main(settings: Explain, data: Path, output: Path) -> None:
    sample, tables, nestable, about = load_sample(data), Tables(), {}, {}
    for name in settings.contrasts:
        if name not in sample.table or sample.table[name].levels is not None:
            hint = suggestion(name, sample.table)
            raise UserError(f"contrasts.{name}: no model has such a numeric predictor.{hint}")
    for found in settings.models:
        name, learner, replicates = found.model.name, learner_for(sample, found.model), None
        if learner.needs_replicates and found.replicates:
            each = merged(found.replicates)[0].each
            replicates = np.array([replicate.coefficients for replicate in each])
        final = learner.explain(store.load(found.fit, Developed), replicates)
        tables.include(final.summary(), model=name, fit="full")
        tables.include(final.details(), model=name)
        tables.include(final.contrasts(settings.contrasts), model=name)
        tables.include(final.nomogram(), model=name)
        tables.include(final.example(), model=name)
        about[name] = {
            "parameters": learner.parameters,
            "uncertainty": final.for_prediction_intervals(),
        }
        if own := final.for_nested_tests():
            nestable[name] = own
        if found.split:
            development = learner.explain(store.load(found.split, Developed))
            tables.include(development.summary(), model=name, fit="development")
    tables.include(nested_tests(nestable, sample.outcome))
    with replacing_folder(output) as folder:
        tables.write_parquet(folder)
        (folder / "models.json").write_text(json.dumps(about))
