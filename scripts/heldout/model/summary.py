"""What cleaning found, for planning the other jobs and for the report."""

from dataclasses import asdict

import numpy as np

from heldout.data.clean import Cleaned
from heldout.data.screening import identical_rows, repeated_ids, undeclared_codes, unique_predictors
from heldout.formula import terms_of
from heldout.model.design import count_columns
from heldout.model.existing import existing_model
from heldout.model.procedure import model_inputs
from heldout.spec import MAIN, Cleaning, Config, ModelSpec
from heldout.tables import Tables, extend


def for_planning(cohorts: dict[str, Cleaned], spec: Cleaning) -> Config:
    sample = cohorts[MAIN].sample

    def parameters(model: ModelSpec) -> int:
        if model.existing:
            return len(existing_model(model, sample.binary).design.names)
        own = count_columns(terms_of(model.formula or "1", sample.dot), sample.table)
        return max([own, *map(parameters, model.candidates)])

    inputs = {model.name: model_inputs(model, list(sample.dot)) for model in spec.models}
    incomplete = {name for name, column in sample.table.items() if np.isnan(column.values).any()}
    return {
        "cohorts": {name: {"n": c.sample.n} | c.sample.digests() for name, c in cohorts.items()},
        "inputs": inputs,
        "predictors": list(dict.fromkeys(name for used in inputs.values() for name in used)),
        "parameters": {model.name: parameters(model) for model in spec.models},
        "imputing": [name for name, used in inputs.items() if incomplete.intersection(used)],
        "levels": {name: len(sample.table[name].present()) for name in spec.roles.values()},
    }


def for_reporting(cohorts: dict[str, Cleaned], spec: Cleaning, planning: Config) -> Config:
    main, predictors = cohorts[MAIN], planning["predictors"]
    checks = [] if spec.id else repeated_ids(main, {spec.outcome, *spec.roles.values()})
    checks += unique_predictors(main, predictors) + undeclared_codes(main.sample, predictors)
    tables: Tables = {}
    extend(tables, {"checks": checks}, cohort=MAIN)
    for name, cohort in cohorts.items():
        extend(tables, {"flow": cohort.flow, "missingness": cohort.missingness}, cohort=name)
        if name != MAIN and (count := identical_rows(main.sample, cohort.sample, predictors)):
            tables["checks"].append({"cohort": name, "check": "identical_rows", "count": count})
    labels = {name: column.label for name, column in main.sample.table.items() if column.label}
    reading = main.variables.frozen(main.variables.sources(predictors))
    about = {"outcome": asdict(main.outcome), "labels": labels, "reading": reading.as_config()}
    numeric = {
        n: main.sample.table[n].values for n in predictors if not main.sample.table[n].levels
    }
    about["ranges"] = {n: [np.fmin.reduce(v), np.fmax.reduce(v)] for n, v in numeric.items()}
    about["levels"] = {n: [c.levels, c.codes] for n, c in main.sample.table.items() if c.levels}
    about |= {key: planning[key] for key in ("parameters", "imputing")}
    return about | {"tables": tables, "clustered": main.sample.patient is not None}
