"""Usefulness: what acting on the predicted risks would achieve."""

from functools import partial
from typing import Any

from heldout import words
from heldout.config.spec import Key
from heldout.report.blocks import Figure, Figures, Grid, Section
from heldout.report.plots import validation as plots
from heldout.report.results import Results, file_name
from heldout.report.sections import extras
from heldout.report.sections.shared import folded, held_out_series

_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


def section(results: Results) -> Section:
    thresholds = results.analysis.thresholds
    panels = [
        Figure(
            file_name("decision", name),
            title,
            partial(plots.decision_curves, curves, thresholds),
            (3.5, 2.8),
        )
        for (name, title), curves in held_out_series(results, "decision_curve").items()
        if name not in ("split", "centre")
    ]
    caption = (
        "Decision curves. Net benefit is the true positives per patient, less the false positives "
        "weighted by the odds of the threshold. A model is worth using at the thresholds where it "
        "lies above both treating all and treating none."
    )
    figures = Figures(panels, caption, topic="decision_curve", main=bool(thresholds))
    grids = folded(
        results,
        lambda models: [
            _acting(results, key)
            for model in models
            for key in results.keys(model)
            if key.design in ("cv", "external")
        ],
    )
    return Section("usefulness", "Usefulness", [figures, *grids, *extras.scores(results)])


def _rate(row: Any, name: str) -> str:
    estimate, lower, upper = (getattr(row, name + end) for end in ("", "_lower", "_upper"))
    return words.interval(estimate, lower, upper, most_decimals=2)


def _acting(results: Results, key: Key) -> Grid:
    rows = [
        [
            words.percent(row.threshold),
            words.interval(row.estimate, row.lower, row.upper, most_decimals=4),
            words.interval(row.treat_all, most_decimals=4),
            *(_rate(row, rate) for rate in _RATES),
        ]
        for row in results.leading("net_benefit", key).itertuples()
    ]
    header = ["Threshold", "Net benefit", "Treat all", *_RATES.values()]
    return Grid(
        f"Acting on “{key.model}”, {results.design_words(key)}", header, rows, "net_benefit"
    )
