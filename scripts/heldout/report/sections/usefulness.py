"""Usefulness: what acting on the predicted risks would achieve."""

from functools import partial

from heldout import words
from heldout.report.blocks import Figure, Figures, Grid, Section
from heldout.report.plots import validation as plots
from heldout.report.results import Results, design_name, file_name
from heldout.report.sections import extras
from heldout.report.sections.shared import held_out_series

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
    grids = []
    for model in results.specs:
        for key in (k for k in results.keys(model) if k.design in ("cv", "external")):
            rows = [
                [
                    f"{row.threshold:g}",
                    words.interval(row.estimate, row.lower, row.upper),
                    words.number(row.treat_all, 3, 4),
                    *(
                        words.interval(
                            getattr(row, r),
                            getattr(row, f"{r}_lower"),
                            getattr(row, f"{r}_upper"),
                            2,
                        )
                        for r in _RATES
                    ),
                ]
                for row in results.leading("net_benefit", key).itertuples()
            ]
            header = ["Threshold", "Net benefit", "Treat all", *_RATES.values()]
            grids.append(
                Grid(f"Acting on {model}. {design_name(key)}", header, rows, "net_benefit")
            )
    return Section(
        "usefulness", "Usefulness", [Figures(panels, caption), *grids, *extras.scores(results)]
    )
