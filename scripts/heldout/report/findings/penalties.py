"""Findings about penalised models: what a lasso chose."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from heldout import words
from heldout.report.findings.finding import Finding
from heldout.report.results import Results
from heldout.report.verdicts import predicts_a_constant


def empty_folds(results: Results) -> Iterator[Finding]:
    models = [
        model
        for model in results.developed
        if results.mostly_empty(model) and not predicts_a_constant(results, model)
    ]
    if models:
        yield Finding(
            f"In most folds, {words.quoted(models)} kept no predictor at all. Those in the final "
            "model may be there by chance.",
            "the median fold has no coefficient other than 0",
        )


def copies(results: Results) -> Iterator[Finding]:
    selected = [model for model in results.developed if results.statistics(model).get("alpha") == 1]
    for model in selected:
        alike: dict[int, list[str]] = defaultdict(list)
        each = (demand.inputs(results.sample.dot) for demand in results.specs[model].demands())
        for name in dict.fromkeys(chain.from_iterable(each)):
            alike[hash(results.sample.table[name].values.tobytes())].append(name)
        kept = set(results.models[model].design.inputs)
        found = [
            f"{results.label(first)} for {words.series(list(map(results.label, others)), 3)}"
            for first, *others in alike.values()
            if others and first in kept and kept.isdisjoint(others)
        ]
        if found:
            yield Finding(
                f"In “{model}” some predictors stand for others that have the same values, and "
                f"would serve as well: {words.series(found, 3, '; ')}.",
                "a predictor that a lasso kept equals another in every row",
            )
