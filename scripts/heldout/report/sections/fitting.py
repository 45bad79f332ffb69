"""The figures of a fit: its penalty's path, and its residuals."""

from functools import partial

from heldout.report import privacy
from heldout.report.blocks import Figure, Figures
from heldout.report.plots import models as plots
from heldout.report.results import Results, file_name
from heldout.tables import split_by

_READ = {
    "residuals": "Residuals should form an even band round 0.",
    "normal": "The quantiles should follow the line.",
    "influence": "A dot with both high leverage and a large residual sways the fit.",
}


def tuning(results: Results, model: str) -> Figures:
    errors, statistics = results.table("tuning", model=model), results.statistics(model)
    if errors.empty:
        return Figures([], "")
    colour, rows = results.colour(model), results.table("paths", model=model)
    count, own = rows.term.nunique(), errors[errors.alpha == statistics["alpha"]]
    paths = partial(
        plots.paths,
        rows.assign(term=rows.term.map(results.names.column)),
        statistics["lambda"],
        colour,
    )
    curve = partial(plots.tuning, errors, statistics, colour, results.outcome.words.mean_loss)
    panels = [
        Figure(file_name("paths", model), f"{model}: coefficient paths", paths, (3.5, 2.8)),
        Figure(file_name("tuning", model), f"{model}: error along the path", curve, (3.5, 2.8)),
    ]
    which = (
        "each coefficient" if count >= own.nonzero.max() else f"the {count} largest coefficients"
    )
    at_an_end = {
        0: " The latter is least at the largest λ: the predictors add nothing.",
        len(own) - 1: " The latter is least at the smallest λ, where the fit had stopped changing.",
    }
    if statistics["lambda"] < own["lambda"].min():
        at_an_end = {}
    return Figures(
        panels,
        f"The penalty of “{model}”. Along λ: {which}, of which up to six are named; and the "
        "training and inner cross-validated error (± 1 standard error)."
        f"{at_an_end.get(int(own.cv_error.to_numpy().argmin()), '')} The dotted line is the final "
        "model's λ.",
    )


def residuals(results: Results, model: str) -> Figures:
    colour, panels = results.colour(model), []
    axes = {
        "residuals": ("Fitted value", "Residual"),
        "influence": ("Leverage", "Standardised residual"),
    }
    by_plot = split_by(results.table("diagnostics", model=model), "plot")
    for plot, rows in by_plot.items():
        fewest = privacy.fewest_rows(results)
        points = privacy.thinned(rows, int(results.sample.n / fewest))
        draw = partial(plots.normal_quantiles, points, colour)
        if plot in axes:
            draw = partial(plots.residuals, privacy.merged_cells(rows, fewest), colour, *axes[plot])
        title = f"{model}: {'normal quantiles' if plot == 'normal' else plot}"
        if results.sample.n >= fewest:
            panels.append(Figure(file_name(plot, model), title, draw, (3.5, 2.7)))
    guide = " ".join(_READ[plot] for plot in by_plot)
    return Figures(
        panels,
        f"The fit of “{model}”. {guide} Each dot is the mean of five or more similar patients, so "
        "a lone outlier shows only in tables/diagnostics.csv.",
    )
