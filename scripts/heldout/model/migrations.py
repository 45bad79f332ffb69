"""Bring a model file of an earlier format up to date, so that it predicts as it always did."""

import numpy as np

from heldout.arrays import square_root
from heldout.config.models import Json
from heldout.formula.syntax import Node, names_in, number, parse_rule, show


def up_to_date(stored: Json) -> Json:
    """Return the content of a model file in the present format."""
    for migrate in (_from_version_1, _from_version_2)[stored["format_version"] - 1 :]:
        stored = migrate(stored)
    return stored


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


def _from_version_2(stored: Json) -> Json:
    """It filled in conditional means, and summed hazard × survival for competing risks."""
    changed = {
        "conditional_means": stored["imputation"],
        "imputation": {"blocks": [], "points": []},
        "yes_no": [],
        "ranges_from": "development",
    }
    if steps := stored.get("baseline", {}).get("steps"):
        steps = [[*step, 0.0] for step in steps]
        changed["baseline"] = stored["baseline"] | {"steps": steps, "small_steps": True}
    return stored | changed
