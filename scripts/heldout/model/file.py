"""The model file: plain JSON with a format version. docs/model-file.md describes it."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from heldout import __version__
from heldout.arrays import square_root
from heldout.config.existing import FORMAT_VERSION, reading_model_file
from heldout.config.models import Json
from heldout.config.spec import Reading
from heldout.formula.design import Design
from heldout.formula.syntax import Node, names_in, number, parse_rule, show
from heldout.model.fitted import Forecast, Model
from heldout.model.impute import Equation
from heldout.outcomes import Outcome, stored_outcome
from heldout.outcomes.baseline import Baseline


def model_to_dict(model: Model) -> Json:
    design = model.design
    columns = zip(design.names, design.values, model.coefficients[1:].tolist(), strict=True)
    over_time = {} if model.baseline is None else {"baseline": asdict(model.baseline)}
    competing = {} if model.competing is None else {"competing": model.competing.tolist()}
    return {
        "intercept": float(model.coefficients[0]),
        "terms": [{"term": n, "value": show(v), "coefficient": c} for n, v, c in columns],
        "levels": model.levels,
        "learnt": design.learnt,
        "imputation": {name: asdict(equation) for name, equation in model.imputation.items()},
        **over_time,
        **competing,
        **({"trees": True} if model.is_ensemble else {}),
    }


def model_from_dict(stored: Json) -> Model:
    terms = stored["terms"]
    names = [str(term["term"]) for term in terms]
    design = Design(names, [parse_rule(t["value"]) for t in terms], names, stored["learnt"])
    coefficients = np.array([stored["intercept"], *(t["coefficient"] for t in terms)], float)
    imputation = {name: Equation(**equation) for name, equation in stored["imputation"].items()}
    baseline = Baseline(**stored["baseline"]) if "baseline" in stored else None
    competing = np.array(stored["competing"], float) if "competing" in stored else None
    model = Model(
        design,
        coefficients,
        imputation,
        dict(stored["levels"]),
        baseline,
        competing,
        bool(stored.get("trees")),
    )
    if not np.isfinite(model.equations).all():
        raise ValueError("a coefficient is not a number")
    return model


def _from_version_1(stored: Json) -> Json:
    """It imputed the likeliest level, and is.na() did not hold for an imputed value."""
    imputation = {name: rule | {"likeliest": True} for name, rule in stored["imputation"].items()}

    def as_it_was(node: Node) -> Node:
        if node.op == "is.na" and imputation.keys() >= set(names_in(node)):
            return Node("*", (number(0), node))
        return node._replace(args=tuple(map(as_it_was, node.args)))

    terms = [t | {"value": show(as_it_was(parse_rule(t["value"])))} for t in stored["terms"]]
    # A published equation did not list its levels, though its rules for reading did.
    levels = {
        name: list(dict.fromkeys(rule["labels"].values()))
        for name in names_in(*(parse_rule(term["value"]) for term in terms))
        if "labels" in (rule := stored["reading"]["columns"].get(name, {}))
    }
    uncertainty = stored["uncertainty"]
    if uncertainty and "covariance" in uncertainty:
        root = square_root(np.array(uncertainty["covariance"]))
        uncertainty = uncertainty | {"covariance_root": root.tolist()}
    changed = {"imputation": imputation, "terms": terms, "uncertainty": uncertainty}
    return stored | changed | {"source_ranges": {}, "levels": levels | stored["levels"]}


@dataclass(frozen=True)
class ModelFile:
    name: str
    outcome: Outcome
    reading: Reading
    model: Model
    # For a linear model's prediction intervals: residual_sd, and df and covariance where known.
    uncertainty: dict[str, Any] | None
    # The smallest and largest value of each numeric input in the main data.
    ranges: dict[str, list[float]]
    # The same for the file's own columns, from which inputs may be derived.
    source_ranges: dict[str, list[float]]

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
        ranges = {name: self.ranges[name] for name in self.model.inputs if name in self.ranges}
        used = set(names_in(*map(parse_rule, reading.derive.values())))
        sources = {name: ends for name, ends in self.source_ranges.items() if name in used}
        tail: Json = {"ranges": ranges, "source_ranges": sources, "uncertainty": self.uncertainty}
        tail |= {"reading": reading.as_config()}
        content = head | model_to_dict(self.model) | tail
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_dict(cls, stored: Json) -> Self:
        with reading_model_file(stored):
            stored = _from_version_1(stored) if stored["format_version"] == 1 else stored
            outcome, reading = (
                stored_outcome(stored["family"], stored["outcome"]),
                Reading.from_config(stored["reading"]),
            )
            ranges, sources = (
                {name: [float(low), float(high)] for name, (low, high) in stored[key].items()}
                for key in ("ranges", "source_ranges")
            )
            model = model_from_dict(stored)
            if outcome.times:
                if model.baseline is None or (model.competing is None) != (
                    model.baseline.steps is None
                ):
                    raise ValueError("its baseline is missing")
                trial = Forecast(np.zeros(1), np.zeros(1), model.baseline)
                if not np.isfinite([trial.at(horizon) for horizon in outcome.horizons]).all():
                    raise ValueError("its baseline is not a number")
            return cls(
                stored["name"], outcome, reading, model, stored["uncertainty"], ranges, sources
            )
