"""Which kind of model an entry of the config is."""

from heldout.config.existing import EquationSpec, FileSpec, PredictionsSpec
from heldout.config.models import (
    IMPUTATIONS,
    BackwardSpec,
    Json,
    ModelSpec,
    PenalisedSpec,
    PickBestSpec,
    RegressionSpec,
    ScoreSpec,
    TreesSpec,
    listed,
)
from heldout.formula import syntax
from heldout.formula.syntax import show


def model_spec(name: str, config: Json, files: dict[str, Json]) -> ModelSpec:
    """`files` has the content of each model file, by its model's name."""
    model, data = config["models"][name], config["data"]
    shared = {"outliers": data["outliers"], "impute": data["missing"] != "drop"}
    if "pick_best" in model:
        candidates = [model_spec(other, config, files) for other in model["pick_best"]]
        return PickBestSpec(name, candidates, **shared)
    if "coefficients" in model:
        survival = {float(at): own for at, own in model.get("baseline_survival", {}).items()}
        return EquationSpec(name, {"Intercept": 0} | model["coefficients"], survival, **shared)
    if "file" in model:
        return FileSpec(name, files[name], **shared)
    if "predictions" in model:
        return PredictionsSpec(name, model["predictions"], **shared)
    if "score" in model:
        column, higher_is = show(syntax.name(model["score"])), model.get("higher_is")
        return ScoreSpec(name, column, higher_is=higher_is, outliers=data["outliers"])
    if model.get("learner") == "trees":
        return TreesSpec(name, model["formula"], data["missing"] == "multiple", **shared)
    shared["keep"] = model.get("keep", [])
    if "select" in model:
        return BackwardSpec(name, model["formula"], **shared)
    if data["missing"] == "multiple":
        shared["imputations"] = data.get("imputations", IMPUTATIONS)
    penalty = model.get("penalty", "none")
    if penalty in ("none", "firth"):
        return RegressionSpec(name, model["formula"], penalty == "firth", **shared)
    alphas = listed({"ridge": 0.0, "lasso": 1.0}.get(penalty, model.get("alpha", 0.5)))
    one_se = model.get("rule") == "1se"
    return PenalisedSpec(name, model["formula"], alphas, model.get("lambda"), one_se, **shared)
