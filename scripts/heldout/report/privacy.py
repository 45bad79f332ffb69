"""Keep identifiers, and summaries of fewer than five patients, out of the page and its figures."""

import numpy as np
import pandas as pd

from heldout import words
from heldout.arrays import Flags
from heldout.config.models import Json
from heldout.config.spec import MAIN, Key
from heldout.formula.syntax import names_in, number, parse_rule, walk
from heldout.limits import FEWEST_PATIENTS
from heldout.report.results import Results
from heldout.sample import Sample

FEW = f"<{FEWEST_PATIENTS}"


def too_few(sample: Sample, rows: Flags) -> bool:
    """Whether these rows are of some patients, but of too few to describe."""
    return 0 < sample.patients_among(rows) < FEWEST_PATIENTS


def rows_with(sample: Sample, variable: str, level: str, is_yes_no: bool = False) -> Flags:
    """Those at a level, or with a yes; or else those with a value."""
    if variable not in sample.table:
        return np.ones(sample.n, bool)
    column = sample.table[variable]
    if column.levels is None and (level or is_yes_no):
        return column.values == float(level or 1)
    return column.values == column.position(level) if level else ~np.isnan(column.values)


def has_small_cell(results: Results, sample: Sample, variable: str) -> bool:
    """Whether any level of a variable has a few patients, but too few, with one outcome."""
    column = sample.table.get(variable)
    if column is None or variable not in results.about.predictors:
        return False
    if not (results.is_yes_no(variable) or results.is_factor(variable)):
        return False
    for among in sample.outcome.groups(sample.y).values():
        known = among & ~np.isnan(column.values)
        pairs = pd.DataFrame({"level": column.values[known], "patient": sample.unit[known]})
        if (pairs.groupby("level").patient.nunique() < FEWEST_PATIENTS).any():
            return True
    return False


def fewest_rows(results: Results, key: Key | None = None) -> float:
    """For a point of a plot: as many rows as five patients have on average."""
    sample = results.samples[key.cohort if key and key.cohort else MAIN]
    return FEWEST_PATIENTS * sample.n / len(sample.unit_stratum)


def _names_patients(results: Results, rule: str) -> bool:
    """It uses the id, or it excludes under five rows for each value but 0 that it names."""
    node = parse_rule(rule)
    values = sum(part.op in ("==", "!=") and number(0) not in part.args for part in walk(node))
    values += sum(len(part.args[1].args) for part in walk(node) if part.op == "%in%")
    removed = results.table("flow", step="exclude", detail=rule).removed
    is_narrow = len(removed) > 0 and removed.max() < FEWEST_PATIENTS * values
    return bool(results.analysis.cleaning.id in names_in(node) or is_narrow)


def _as_written(results: Results, rule: str) -> str:
    if _names_patients(results, rule):
        return f"(a condition on {words.series(names_in(parse_rule(rule)))}, not shown)"
    return rule


def rule_in_words(results: Results, rule: str) -> str:
    node = parse_rule(rule)
    if _names_patients(results, rule):
        inputs = words.series(list(map(results.in_prose, names_in(node))))
        return f"a condition on {inputs} (withheld, as it may identify patients)"
    return results.names_in_prose.rule(node)


def shown_config(results: Results) -> Json:
    config = results.analysis.config
    data = config["data"] | {
        "exclude": [_as_written(results, rule) for rule in config["data"]["exclude"]],
        "derive": {
            name: _as_written(results, rule) for name, rule in config["data"]["derive"].items()
        },
    }
    return config | {"data": data}


def merged_cells(cells: pd.DataFrame, fewest: float) -> pd.DataFrame:
    """The cells of a scatter plot, with neighbours joined at their mean until each has enough."""
    if cells.empty:
        return cells
    points, counts = cells[["x", "y"]].to_numpy(), cells["count"].to_numpy()
    scaled = points / np.maximum(np.ptp(points, axis=0), 1e-300)
    rows = [(*point, count) for point, count in zip(points, counts, strict=True) if count >= fewest]
    waiting = [np.flatnonzero(counts < fewest)]
    while waiting:
        own = waiting.pop()
        if (total := counts[own].sum()) < fewest:
            continue
        # Cut across the longer side, at the widest gap that leaves enough on both sides.
        along = scaled[own, np.argmax(np.ptp(scaled[own], axis=0))]
        own, gaps = own[np.argsort(along)], np.diff(np.sort(along))
        below = np.cumsum(counts[own])[:-1]
        smaller = np.minimum(below, total - below)
        if (allowed := smaller >= max(fewest, total / 4)).any():
            waiting += np.split(own, [1 + np.argmax(np.where(allowed, gaps, -1))])
        else:
            rows.append((*counts[own] @ points[own] / total, total))
    return pd.DataFrame(rows, columns=["x", "y", "count"])


def evened(counts: np.ndarray, fewest: float) -> np.ndarray:
    """A histogram whose bars are averaged with their neighbours until each run has enough."""
    result, start, run = np.zeros(len(counts)), 0, 0
    used = np.flatnonzero(counts)
    for end in (used + 1).tolist():
        if counts[start:end].sum() >= fewest:
            run, start = start, end
            first = used[used >= run][0]
            result[first:end] = counts[first:end].mean()
    if start and counts[start:].any():  # the rest joins the last run
        first, end = used[used >= run][0], used[-1] + 1
        result[first:end] = counts[first:end].mean()
    return result


def thinned(points: pd.DataFrame, most: int) -> pd.DataFrame:
    """The means of neighbouring points of a quantile plot."""
    groups = np.arange(len(points)) * max(most, 1) // max(len(points), 1)
    return points[["x", "y"]].groupby(groups).mean()
