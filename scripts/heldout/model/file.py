"""The model file: plain JSON with a format version. docs/model-file.md describes it."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from heldout import __version__
from heldout.config.existing import FORMAT_VERSION, reading_model_file
from heldout.config.models import Json
from heldout.config.spec import Reading
from heldout.formula.design import Design
from heldout.formula.syntax import names_in, parse_rule, show
from heldout.imputation.conditional_means import Equation
from heldout.imputation.joint import Imputation
from heldout.model.fitted import Model
from heldout.model.forecast import Forecast
from heldout.model.migrations import up_to_date
from heldout.model.ranges import Ranges
from heldout.outcomes import Outcome, stored_outcome
from heldout.outcomes.baseline import Baseline
from heldout.solvers.families import RowFamily


def model_to_dict(model: Model) -> Json:
    """Return the keys of a model file that describe the model itself."""
    design, ranges = model.design, model.ranges
    columns = zip(design.names, design.values, model.coefficients[1:].tolist(), strict=True)
    optional = {
        "baseline": model.baseline and asdict(model.baseline),
        "competing": None if model.competing is None else model.competing.tolist(),
        "trees": model.is_ensemble,
        "conditional_means": {name: asdict(eq) for name, eq in model.conditional_means.items()},
    }
    return {
        "intercept": float(model.coefficients[0]),
        "terms": [{"term": n, "value": show(v), "coefficient": c} for n, v, c in columns],
        "levels": model.levels,
        "learnt": design.learnt,
        "ranges": ranges.inputs,
        "source_ranges": ranges.sources,
        "ranges_from": ranges.origin,
        "yes_no": ranges.yes_no,
        "imputation": asdict(model.imputation),
        **{key: value for key, value in optional.items() if value},
    }


def model_from_dict(stored: Json, link: RowFamily) -> Model:
    """Return the model that `model_to_dict` wrote."""
    terms = stored["terms"]
    names = [str(term["term"]) for term in terms]
    inputs, sources = (
        {name: [float(low), float(high)] for name, (low, high) in stored[key].items()}
        for key in ("ranges", "source_ranges")
    )
    equations = stored.get("conditional_means", {})
    model = Model(
        design=Design(names, [parse_rule(t["value"]) for t in terms], names, stored["learnt"]),
        coefficients=np.array([stored["intercept"], *(t["coefficient"] for t in terms)], float),
        link=link,
        imputation=Imputation.from_json(stored["imputation"]),
        levels=dict(stored["levels"]),
        baseline=Baseline(**stored["baseline"]) if "baseline" in stored else None,
        competing=np.array(stored["competing"], float) if "competing" in stored else None,
        is_ensemble=bool(stored.get("trees")),
        conditional_means={name: Equation(**equation) for name, equation in equations.items()},
        ranges=Ranges(inputs, sources, list(stored["yes_no"]), str(stored["ranges_from"])),
    )
    if not np.isfinite(model.equations).all():
        raise ValueError("a coefficient is not a number")
    return model


@dataclass(frozen=True)
class ModelFile:
    name: str
    outcome: Outcome
    reading: Reading
    model: Model
    # For a linear model's prediction intervals: residual_sd, and df and covariance where known.
    uncertainty: dict[str, Any] | None

    @property
    def own_reading(self) -> Reading:
        """The rules that this model needs."""
        wanted = set(self.model.inputs)
        for name, rule in reversed(self.reading.derive.items()):
            wanted |= set(names_in(parse_rule(rule))) if name in wanted else set()
        return Reading(
            {name: rule for name, rule in self.reading.columns.items() if name in wanted},
            {name: rule for name, rule in self.reading.derive.items() if name in wanted},
            self.reading.missing_codes,
        )

    def to_json(self) -> str:
        reading = self.own_reading
        head = {"format": "heldout-model", "format_version": FORMAT_VERSION}
        head |= {"written_by": f"heldout {__version__}", "name": self.name}
        head |= {"family": self.outcome.words.family}
        head |= {"outcome": self.outcome.to_json()}
        sources = names_in(*map(parse_rule, reading.derive.values()))
        model = replace(self.model, ranges=self.model.ranges.only(self.model.inputs, sources))
        tail = {"uncertainty": self.uncertainty, "reading": reading.as_config()}
        content = head | model_to_dict(model) | tail
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_dict(cls, stored: Json) -> Self:
        with reading_model_file(stored):
            stored = up_to_date(stored)
            outcome, reading = (
                stored_outcome(stored["family"], stored["outcome"]),
                Reading.from_config(stored["reading"]),
            )
            model = model_from_dict(stored, outcome.link)
            if outcome.times:
                if model.baseline is None or (model.competing is None) != (
                    model.baseline.steps is None
                ):
                    raise ValueError("its baseline is missing")
                trial = Forecast(np.zeros(1), np.zeros(1), model.baseline)
                if not np.isfinite([trial.at(horizon) for horizon in outcome.horizons]).all():
                    raise ValueError("its baseline is not a number")
            return cls(stored["name"], outcome, reading, model, stored["uncertainty"])
