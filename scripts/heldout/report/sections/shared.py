"""What several sections build from the performance tables."""

from heldout.report import words
from heldout.report.blocks import Grid
from heldout.report.plots import validation as plots
from heldout.report.results import Results, design_name, file_name
from heldout.resample.predictions import NAIVE
from heldout.tables import Row, known


def main_metric(results: Results) -> str:
    return "auc" if results.binary else "rmse"


def size_cell(row: Row) -> str:
    return words.count(row["n"]) + (
        f" ({words.count(row['events'])})" if known(row["events"]) else ""
    )


def size_header(results: Results) -> str:
    return "n (events)" if results.binary else "n"


def measure_grid(
    results: Results, caption: str, keys: dict[str, Row], metrics: tuple[str, ...], note: str = ""
) -> Grid:
    """A row for each named design, with the one that leads the report marked."""
    shown = [m for m in metrics if any(results.measure(key, m) for key in keys.values())]
    rows = [
        [
            name,
            size_cell(results.measure(key, main_metric(results))),
            *(words.estimate(results.measure(key, m)) for m in shown),
        ]
        for name, key in keys.items()
    ]
    pooled = "auc_fold_mean" in shown
    header = ["AUC, pooled" if m == "auc" and pooled else words.METRICS[m] for m in shown]
    marked = (
        i
        for i, key in enumerate(keys.values())
        if key["model"] in results.specs and key == results.honest(key["model"])
    )
    return Grid(
        caption,
        ["Design", size_header(results), *header],
        rows,
        "performance",
        note,
        marked=frozenset(marked),
    )


def held_out_series(results: Results, table: str) -> dict[tuple[str, str], list[plots.Series]]:
    """For each held-out design, by its file name and title, a line for each model."""
    found: dict[tuple[str, str], list[plots.Series]] = {}
    for model in results.specs:
        for key in results.keys(model):
            if key["design"] in (*NAIVE, "bootstrap"):
                continue
            # An existing model needs no folds, and is drawn beside those that are cross-validated.
            shown = results.honest(results.best) if key == results.honest(model) else key
            name = file_name(shown["design"], shown["cohort"]), design_name(shown)
            series = plots.Series(model, results.colour(model), results.leading(table, **key))
            found.setdefault(name, []).append(series)
    return found if results.binary else {}
