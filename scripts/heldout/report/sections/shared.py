"""What several sections build from the performance tables."""

from collections.abc import Callable, Sequence

from heldout import words
from heldout.config.spec import Key
from heldout.limits import FEWEST_PATIENTS
from heldout.measures import Measure, measures_of
from heldout.report.blocks import Block, Folded, Grid
from heldout.report.plots.validation import Series
from heldout.report.privacy import FEW
from heldout.report.results import Results, file_name
from heldout.validate.performance import Performance

_MOST_REPLICATES = 0.9


def shown_in(results: Results, section: str) -> list[Measure]:
    return [measure for measure in measures_of(results.outcome.kind) if measure.section == section]


def folded(results: Results, make: Callable[[list[str]], list[Block]]) -> list[Block]:
    """The blocks for the models in front, and then on request those for the rest."""
    rest = [name for name in results.specs if name not in results.in_front]
    if not rest:
        return make(results.in_front)
    return [*make(results.in_front), Folded(f"The other {len(rest)} models", make(rest))]


def size_cell(row: Performance) -> str:
    if not words.known(row.events):
        return words.count(row.n)
    events = FEW if 0 < row.events < FEWEST_PATIENTS else words.count(row.events)
    return f"{words.count(row.n)} ({events})"


def size_header(results: Results) -> str:
    return "n (events)" if words.known(results.size().events) else "n"


def _cell(results: Results, row: Performance) -> str:
    """A correction from which many replicates are missing says little."""
    return (
        words.ABSENT if row.replicates < _MOST_REPLICATES * results.analysis.bootstrap else row.text
    )


def measure_grid(
    results: Results,
    caption: str,
    keys: dict[str, Key],
    measures: Sequence[Measure],
    note: str = "",
    topic: str = "",
) -> Grid:
    """A row for each named design, with the one that leads the report marked."""
    roles = results.outcome.roles
    shown = [
        m
        for m in measures
        if any(words.known(results.measure(key, m.name).n) for key in keys.values())
    ]
    rows = [
        [
            name,
            size_cell(results.measure(key, roles.lead)),
            *(_cell(results, results.measure(key, m.name)) for m in shown),
        ]
        for name, key in keys.items()
    ]
    if any(
        results.measure(key, m.name).replicates < _MOST_REPLICATES * results.analysis.bootstrap
        for key in keys.values()
        for m in shown
    ):
        note += (
            " A figure that is undefined in over a tenth of the bootstrap replicates is left out."
        )
    names = {measure.name for measure in shown}
    header = [f"{m.label}, pooled" if m.within_folds in names else m.label for m in shown]
    marked = (
        i
        for i, key in enumerate(keys.values())
        if key.model in results.specs and key == results.honest(key.model)
    )
    return Grid(
        caption,
        ["Design", size_header(results), *header],
        rows,
        "performance",
        note,
        marked=frozenset(marked),
        topic=topic,
    )


def held_out_series(results: Results, table: str) -> dict[tuple[str, str], list[Series]]:
    """For each held-out design, by its file name and title, a line for each model."""
    found: dict[tuple[str, str], list[Series]] = {}
    for model in results.specs:
        for key in results.keys(model):
            if (
                key.held_out
                and key.design != "bootstrap"
                and len(rows := results.leading(table, key))
            ):
                # An existing model needs no folds, and is drawn beside the cross-validated ones.
                shown = results.honest(results.best) if key == results.honest(model) else key
                name = file_name(shown.design, shown.cohort), results.design_name(shown)
                found.setdefault(name, []).append(Series(model, results.colour(model), rows))
    return found
