"""What each model says: its fit, coefficients and tests, with its figures among them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from heldout import words
from heldout.report.answer import kind_of
from heldout.report.blocks import (
    MOST_ROWS,
    Block,
    Grid,
    Heading,
    Section,
    Text,
    under,
)
from heldout.report.results import Results
from heldout.report.sections import extras, follow_up
from heldout.report.sections.model_figures import (
    effects,
    forest,
    in_terms,
    largest,
    residuals,
    tuning,
)
from heldout.words import known

_METHODS = {
    "wald_model": "Intervals and tests are from the model's standard errors.",
    "wald_cluster_robust": "Intervals and tests count patients, by a cluster-robust sandwich.",
    "wald_bootstrap": "Standard errors are the bootstrap's, and so allow for the imputation.",
    "wald_survey": "Intervals and tests allow for the weights, by a sandwich.",
    "wald_rubin": "Pooled by Rubin's rules. FMI is the fraction of missing information.",
    "wald_firth": "Wald intervals and tests.",
    "profile": "Profile penalised likelihood intervals and tests; the intercept's are Wald's.",
}
_TESTS = {"f": "F", "likelihood_ratio": "Likelihood ratio χ²", "wald": "Wald"}
_TESTS["penalised_likelihood_ratio"] = "Penalised likelihood ratio χ²"


def section(results: Results) -> Section:
    blocks: list[Block] = []
    for model in results.specs:
        blocks += [
            Heading(model),
            Text(_introduction(results, model)),
            _coefficients(results, model),
        ]
        blocks += [forest(results, model), _terms(results, model), *effects(results, model)]
        blocks += [tuning(results, model), residuals(results, model)]
        blocks += [extras.importance(results, model), extras.imputed(results, model)]
        blocks += follow_up.proportional_hazards(results, model)
        if results.models[model].competing is not None:
            blocks.append(_coefficients(replace(results, cause="competing"), model))
    rows = [
        [row.model, row.versus, _TESTS[row.test], *_test_cells(row)]
        for row in results.table("nested").itertuples()
    ]
    header = ["Larger model", "Smaller model", "Test", "Statistic", "df", "p"]
    note = "A better fit need not mean better predictions; the next section tests those."
    blocks += under(
        "Nested models", Grid("Tests between nested models", header, rows, "nested", note, 3)
    )
    return Section(
        "models", "What the models say" if len(results.specs) > 1 else "What the model says", blocks
    )


def _introduction(results: Results, model: str) -> str:
    spec, statistics, kind = (
        results.specs[model],
        results.statistics(model),
        kind_of(results, model),
    )
    text = kind[0].upper() + kind[1:]
    text += f": {words.shortened(spec.definition, 400)}." if spec.definition else "."
    for chosen in results.table("chosen", model=model).itertuples():
        text += f" On all rows, {chosen.winner} won."
    shown = [
        f"{name} {_statistic(statistics[key])}"
        for key, name in results.outcome.words.statistics.items()
        if key in statistics
    ]
    if shown:
        text += f" Fitted to {words.count(statistics['n'])} rows: {words.series(shown)}"
        if "p_value" in statistics:
            p = words.p_value(statistics["p_value"])
            p = p if p.startswith("<") else f"= {p}"
            text += f" (overall test on {words.count(statistics['df'])} df, p {p})"
        text += "."
    if "trees" in statistics:
        text += f" It has {words.counted(statistics['trees'], 'tree')}."
    for row in results.leading("resamples", model=model).itertuples():
        if known(getattr(row, "different_models", None)) and row.design in ("cv", "bootstrap"):
            where = "folds" if row.design == "cv" else "bootstrap replicates"
            chosen = words.counted(row.different_models, "different model")
            text += f" The {words.count(row.resamples)} {where} chose {chosen}."
    if results.models[model].competing is not None and results.specs[model].has_equation:
        text += (
            " The hazard ratios here are for the event among those who have had neither kind. The "
            "risk also depends on the hazard of the competing events, whose table comes last."
        )
    if "lambda" in statistics:
        lam, l1, l2 = (words.number(statistics[key]) for key in ("lambda", "lambda1", "lambda2"))
        text += (
            f" On glmnet's scale λ = {lam} and alpha = {statistics['alpha']:g}, which leaves "
            f"{words.count(statistics['nonzero'])} coefficients other than 0. In the form "
            f"{results.outcome.words.loss} + λ₁Σ|β| + λ₂Σβ², for standardised predictors, "
            f"λ₁ = {l1} and λ₂ = {l2}."
        )
    return text


def _statistic(value: float) -> str:
    return (
        words.count(value) if value % 1 == 0 else words.number(value, 5 if abs(value) > 100 else 3)
    )


def _coefficients(results: Results, model: str) -> Grid:
    every = list(results.table("coefficients", model=model, fit="full").itertuples())
    intercept = every[:1] if results.outcome.family.has_intercept else []
    slopes = largest(results, model, MOST_ROWS)
    tested, spec, ratio = (
        any(known(row.se) for row in every),
        results.specs[model],
        results.outcome.words.ratio_column,
    )
    is_basis = {name for name, term in in_terms(results, model).items() if term.has_basis}

    def as_ratio(row: Any) -> str:
        if (intercept and row is intercept[0]) or row.term in is_basis:
            return ""
        return words.interval(*(getattr(row, f"{ratio}{end}") for end in ("", "_lower", "_upper")))

    columns: dict[str, Callable[[Any], str]] = {
        "Term": lambda row: row.term,
        "Coefficient": lambda row: words.interval(row.estimate, row.lower, row.upper),
    }
    if ratio:
        columns[results.outcome.words.effect] = as_ratio
    rows, caption, note = [*intercept, *slopes.itertuples()], f"Coefficients of {model}", ""
    if results.cause != "event":
        caption = f"Coefficients of {model} for the competing events"
    if tested:
        columns |= {
            "SE": lambda row: words.number(row.se, 2),
            "p": lambda row: words.p_value(row.p_value),
        }
        methods = [row.method for row in rows if known(row.se)]
        if "wald_rubin" in methods:
            columns["FMI"] = lambda row: words.number(row.fmi, 2, 2)
        caption, note = f"{caption}, with 95% intervals", _METHODS[methods[-1]]
    elif results.cause != "event" and spec.has_inference and not spec.impute:
        note = "In some level there is no such event, so a light ridge penalty stood in."
    elif spec.has_inference:
        note = "Standard errors must allow for the imputation, and so need the bootstrap."
    elif not spec.existing:
        note = "Tests and intervals don't hold after shrinkage, selection or a choice among models."
    if any(row.term.startswith("offset(") and row.estimate == 1 for row in rows):
        note += " The coefficient of an offset is fixed at 1."
    return Grid(
        caption,
        list(columns),
        [[cell(row) for cell in columns.values()] for row in rows],
        "coefficients",
        note,
    )


def _test_cells(row: Any) -> list[str]:
    return [words.number(row.statistic, 3, 3), words.count(row.df), words.p_value(row.p_value)]


def _terms(results: Results, model: str) -> Grid:
    rows = list(results.table("terms", model=model).itertuples())
    interacts = any(term.interacts for term in in_terms(results, model).values())
    return Grid(
        f"Test of dropping each term from {model}",
        ["Term", _TESTS[rows[0].test if rows else "f"], "df", "p"],
        [[row.term, *_test_cells(row)] for row in rows],
        "terms",
        "A term inside an interaction is not tested on its own." if interacts else "",
    )
