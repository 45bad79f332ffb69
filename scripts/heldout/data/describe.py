"""Describe the patients: Table 1, each cohort's case mix, and the outcome by level."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.arrays import Floats, pieces, quantiles_of_sorted
from heldout.config.spec import MAIN
from heldout.sample import Sample
from heldout.table import Column
from heldout.tables import Tables, where

_CELLS_AT_ONCE = 1_000_000
_SPREAD = ["sd", "q1", "median", "q3"]


def as_series(column: Column) -> pd.Series:
    if column.levels is None:
        return pd.Series(column.values, copy=False)
    codes = np.nan_to_num(column.values, nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, column.levels))


def _amounts(names: list[str], values: Floats) -> pd.DataFrame:
    """`values` has a row for each name. Sorted, it gives quartiles far sooner than pandas does."""
    values.sort()
    counts, summaries = (~np.isnan(values)).sum(axis=1), np.full((5, len(names)), np.nan)
    for count in np.unique(counts[counts > 0]):
        seen = values[counts == count, :count]
        sd = seen.std(axis=1, ddof=1) if count > 1 else np.full(len(seen), np.nan)
        quartiles = quantiles_of_sorted(seen.T, np.array([0.25, 0.5, 0.75]))
        summaries[:, counts == count] = [seen.mean(axis=1), sd, *quartiles]
    columns = dict(zip(["mean", *_SPREAD], summaries, strict=True))
    return pd.DataFrame({"variable": names, "level": "", "n": counts, **columns})


def _shares(name: str, column: Column, like: Column) -> pd.DataFrame:
    """Of each level that the development data have."""
    counts, levels = as_series(column).value_counts(sort=False).to_numpy(), like.levels or ()
    count = np.array(
        [0 if (at := column.position(level)) is None else counts[at] for level in levels]
    )
    table = pd.DataFrame({"variable": name, "level": levels, "n": counts.sum(), "count": count})
    return table.assign(mean=table["count"] / table.n)


def _outcome_columns(sample: Sample) -> dict[str, Column]:
    """Return the outcome's columns, with a status as 1 for the event and 0 for all else."""
    columns, events = sample.outcome.columns(sample.y), sample.outcome.events(sample.y)
    if events is not None:
        columns[sample.outcome.name] = 1.0 * events
    return {name: Column(values) for name, values in columns.items()}


def _characteristics(sample: Sample, development: Sample, predictors: list[str]) -> Tables:
    outcome, tables = sample.outcome, Tables()
    own, events = _outcome_columns(sample), outcome.events(sample.y)
    columns = own | {name: sample.table[name] for name in predictors}
    factors = [name for name in predictors if development.table[name].levels is not None]
    amounts = [
        *own,
        *(name for name in predictors if development.table[name].levels is None),
    ]
    step, place = max(1, _CELLS_AT_ONCE // sample.n), {name: i for i, name in enumerate(columns)}
    for group, flags in ({"all": np.ones(sample.n, bool)} | outcome.groups(sample.y)).items():
        rows = np.flatnonzero(flags)
        parts = [
            _amounts(names, np.array([columns[name].values[rows] for name in names]))
            for names in (amounts[own] for own in pieces(len(amounts), step))
        ]
        parts += [
            _shares(name, columns[name].take(rows), development.table[name]) for name in factors
        ]
        table = pd.concat(parts).sort_values(
            "variable", key=lambda names: names.map(place), kind="stable"
        )
        table = table.assign(missing=len(rows) - table.n).reset_index(drop=True)
        table = table.reindex(
            columns=["variable", "level", "n", "missing", "mean", *_SPREAD, "count"]
        )
        if events is not None:
            table.loc[0, _SPREAD] = np.nan
            table.loc[0, "count"] = events[rows].sum()
        tables.add("characteristics", table, group=group)
    return tables


def _in_population(table: pd.DataFrame, sample: Sample) -> pd.DataFrame:
    """Return the rows of Table 1 with their means and standard deviations weighted."""
    if sample.sampling is None:
        return table
    columns, moments = _outcome_columns(sample) | sample.table, []
    for name, level in zip(table.variable, table.level, strict=True):
        values, observed = columns[name].values, ~np.isnan(columns[name].values)
        values = (values == columns[name].position(level) if level else values)[observed]
        share = sample.sampling[observed] / sample.sampling[observed].sum()
        mean = share @ values if observed.any() else np.nan
        moments.append((mean, np.sqrt(share @ (values - mean) ** 2 / ((1 - share @ share) or 1))))
    return table.assign(**dict(zip(("mean", "sd"), np.transpose(moments), strict=True)))


def _case_mix(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    def variance(table: pd.DataFrame) -> pd.Series:
        return (table.sd**2).where(table["count"].isna(), table["mean"] * (1 - table["mean"]))

    spread = np.sqrt((variance(own) + variance(other)) / 2)
    return own[["variable", "level"]].assign(
        development=own["mean"],
        external=other["mean"],
        standardised_difference=(other["mean"] - own["mean"]) / spread.where(spread > 0),
    )


def _with_factors(sample: Sample, names: list[str]) -> Sample:
    """The median of codes says nothing."""
    numeric = (name for name in names if name in sample.table and sample.table[name].levels is None)
    factors = {name: sample.table[name].categorical() for name in numeric}
    return replace(sample, table=sample.table | factors)


def describe(samples: dict[str, Sample], predictors: list[str], in_factor: list[str]) -> Tables:
    samples = {name: _with_factors(sample, in_factor) for name, sample in samples.items()}
    main, tables = samples[MAIN], Tables()
    everyone = {}
    for cohort, sample in samples.items():
        own = _characteristics(sample, main, predictors)
        tables.include(own, cohort=cohort)
        if more := sample.outcome.describe(sample.observed):
            tables.include(more, cohort=cohort)
        everyone[cohort] = _in_population(where(own["characteristics"], group="all"), sample)
        if cohort != MAIN:
            tables.add("case_mix", _case_mix(everyone[MAIN], everyone[cohort]), cohort=cohort)
    for name in predictors:
        if (levels := main.table[name].levels) is not None:
            table = main.outcome.by_level(main.observed, as_series(main.table[name]))
            tables.add(
                "levels", table.set_axis(levels).rename_axis("level").reset_index(), variable=name
            )
    return tables
