"""Keys that need each other, and combinations that have no sound method."""

from collections.abc import Iterator

from heldout.config.models import Json

_PENALTIES = ("ridge", "lasso", "elastic_net")


def refusals(data: Json, models: dict[str, Json], cohorts: dict[str, Json]) -> Iterator[str]:
    weighted = next((f"data.{key}" for key in ("weights", "prevalence") if key in data), None)
    if "weights" in data and "prevalence" in data:
        yield "data.prevalence: it makes weights of its own, so it can't go with data.weights."
    if weighted and "truth" in data:
        yield f"data.truth: the split into bias and variance can't go with {weighted}."
    if "imputations" in data and data.get("missing") != "multiple":
        yield "data.imputations: this needs `missing: multiple`."
    for key, part in (
        {"data": data} | {f"external.{n}": own for n, own in cohorts.items()}
    ).items():
        if "prevalence" in part and "time" in data:
            yield f"{key}.prevalence: it can't go with data.time. Use data.weights."
    for name, model in models.items():
        for key, why in _of_model(model, weighted, data.get("missing") == "multiple"):
            yield f"models.{name}.{key}: {why}"


def _of_model(model: Json, weighted: str | None, multiple: bool) -> Iterator[tuple[str, str]]:
    penalty, is_trees = model.get("penalty", "none"), model.get("learner") == "trees"
    for key in ("select", "keep", "learner"):
        if key in model and "formula" not in model:
            yield key, "this needs a formula."
    if "higher_is" in model and "score" not in model:
        yield "higher_is", "this needs a `score`."
    if is_trees:
        for key in ("penalty", "select", "keep"):
            if model.get(key, "none") != "none":
                yield key, "it can't go with `learner: trees`, which do their own shrinking."
    elif "keep" in model and penalty not in _PENALTIES and "select" not in model:
        yield "keep", "this needs `select`, or `penalty: ridge`, `lasso` or `elastic_net`."
    if penalty == "firth" and weighted:
        yield (
            "penalty",
            f"firth can't go with {weighted}, as its strength would depend on their scale.",
        )
    if "select" in model:
        rivals = {
            "a penalty": penalty != "none",
            weighted: weighted,
            "`missing: multiple`": multiple,
        }
        for rival in (name for name, given in rivals.items() if given):
            yield (
                "select",
                f"it can't go with {rival}, under which AIC does not hold. The lasso can.",
            )
