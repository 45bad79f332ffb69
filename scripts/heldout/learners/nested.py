"""Tests between maximum likelihood fits, one of which holds the other."""

from itertools import combinations

from heldout.learners.explain import Nestable
from heldout.outcomes import Outcome
from heldout.tables import Tables


def nested_tests(fits: dict[str, Nestable], outcome: Outcome) -> Tables:
    rows = []
    for pair in combinations(fits, 2):
        smaller, larger = sorted(pair, key=lambda name: fits[name].statistics["df"])
        small, large = fits[smaller], fits[larger]
        df = large.statistics["df"] - small.statistics["df"]
        if df and small.offsets == large.offsets and set(small.terms) <= set(large.holds):
            test, statistic, p_value = outcome.nested_test(small.statistics, large.statistics)
            row = {"model": larger, "versus": smaller, "df": df, "statistic": statistic}
            rows.append(row | {"p_value": p_value, "test": test})
    return Tables(nested=rows)
