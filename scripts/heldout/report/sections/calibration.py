"""Calibration: whether predictions match what was observed, and what updating does for it."""

from functools import partial

from heldout.report import words
from heldout.report.blocks import Block, Figure, Figures, Section, Text, under
from heldout.report.plots import validation as plots
from heldout.report.results import Results, cohort_name, design_name, file_name, key_of
from heldout.report.sections.shared import measure_grid
from heldout.resample.predictions import NAIVE
from heldout.tables import Row, distinct

_METRICS = ("oe_ratio", "calibration_intercept", "calibration_slope", "eavg")
_UPDATE_METRICS = ("auc", "rmse", "brier", "oe_ratio", "calibration_slope")


def section(results: Results) -> Section:
    blocks: list[Block] = [
        Text(
            "A calibrated model has an intercept of 0 and a slope of 1. A slope under 1 means that "
            "predictions are too extreme; an intercept over 0, that they are too low. Within the "
            "development data the intercept is near 0 almost by construction, so only other "
            "centres or cohorts can test it."
        )
    ]
    panels = []
    for model in results.specs:
        keys = {design_name(key): key for key in results.keys(model) if key["design"] not in NAIVE}
        blocks.append(measure_grid(results, f"Calibration of {model}", keys, _METRICS))
        panels += [
            _plot(results, key, f"{model}, {name[0].lower()}{name[1:]}")
            for name, key in keys.items()
            if key["design"] != "bootstrap"
        ]
    caption = (
        "Observed against predicted, for held-out patients. The curve, with its 95% band, and the "
        "groups, with 95% intervals, should lie on the diagonal. "
    )
    caption += (
        "Underneath are the risks of events (up) and non-events (down), each on its own scale."
        if results.binary
        else "Grey dots count the patients in a cell of a grid."
    )
    blocks.insert(1, Figures(panels, caption))
    return Section("calibration", "Calibration", blocks + _updates(results))


def _plot(results: Results, key: Row, title: str) -> Figure:
    model = key["model"]
    groups = results.leading("calibration", **key)
    curve = plots.Series(model, results.colour(model), results.leading("calibration_curve", **key))
    corrected = []
    if key == key_of(model, "cv") and not results.bootstrap_doubtful(model):
        corrected = results.leading("calibration_curve", **key_of(model, "bootstrap"))
    if results.binary:
        draw = partial(
            plots.risk_calibration,
            groups,
            curve,
            corrected,
            results.leading("risk_histogram", **key),
        )
    else:
        cloud = results.leading("observed_predicted", **key)
        draw = partial(
            plots.mean_calibration, groups, curve, corrected, cloud, results.outcome.name
        )
    return Figure(file_name("calibration", *key.values()), title, draw, (3.5, 3.6))


def _updates(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for model, cohort in distinct(results.rows("updates"), "model", "cohort"):
        keys, panels = {"Original": key_of(model, "external", cohort)}, []
        for row in results.rows("updates", model=model, cohort=cohort):
            name, key = words.UPDATES[row["method"]], key_of(row["updated_model"], "cv", cohort)
            keys[name.capitalize()] = key
            panels.append(_plot(results, key, f"{model}: {name}"))
        shift, line = results.rows("recalibration", **keys["Original"])
        shifted, intercept = (words.number(row["intercept"]) for row in (shift, line))
        subject = f"{model} in {cohort_name(cohort)}"
        note = (
            f"On all rows of the cohort, the new intercept adds {shifted} to the linear predictor. "
            f"With a new slope, it is multiplied by {words.number(line['slope'])} and {intercept} "
            "is added."
        )
        blocks.append(measure_grid(results, f"Updating {subject}", keys, _UPDATE_METRICS, note))
        blocks.append(
            Figures(
                panels,
                f"Calibration after updating {subject}. Read as above, where the original is.",
            )
        )
    introduction = Text(
        "Each update is cross-validated within its cohort, since on the rows that it was fitted to "
        "it would be calibrated by construction. Prefer the simplest one that mends the fault. "
        "Each is saved in the models folder."
    )
    return under("Updating a model in a cohort", introduction, *blocks)
