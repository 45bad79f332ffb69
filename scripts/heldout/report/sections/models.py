"""What each model says: its fit, coefficients and tests, with its figures among them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout import words
from heldout.formula.syntax import names_in
from heldout.report.answer import kind_of
from heldout.report.blocks import (
    MOST_ROWS,
    Block,
    Folded,
    Grid,
    Heading,
    Section,
    Text,
    uncited,
    under,
)
from heldout.report.methods_text import predictors_of
from heldout.report.results import Results
from heldout.report.sections import effects, extras, fitting, follow_up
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
_TESTS = {"f": "F", "likelihood_ratio": "Likelihood ratio χ²"}
_TESTS["penalised_likelihood_ratio"] = "Penalised likelihood ratio χ²"


def section(results: Results) -> Section:
    blocks: list[Block] = []
    for model in results.in_front:
        blocks += [Heading(model), *_of_model(results, model)]
    blocks += [
        Folded(name, _of_model(results, name))
        for name in results.specs
        if name not in results.in_front
    ]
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


def _of_model(results: Results, model: str) -> list[Block]:
    blocks: list[Block] = [Text(_introduction(results, model)), *effects.contrasts(results, model)]
    blocks += [effects.curves(results, model), *effects.interactions(results, model)]
    blocks += [_coefficients(results, model), _terms(results, model), _predictors(results, model)]
    blocks += [fitting.tuning(results, model), fitting.residuals(results, model)]
    blocks += [extras.importance(results, model), extras.imputed(results, model)]
    blocks += follow_up.proportional_hazards(results, model)
    if results.models[model].competing is not None:
        blocks.append(_coefficients(replace(results, cause="competing"), model))
    return blocks if model == results.best else list(map(uncited, blocks))


def _introduction(results: Results, model: str) -> str:
    statistics, kind = results.statistics(model), kind_of(results, model)
    text = words.capital(kind)
    text += f", using {uses}." if (uses := predictors_of(results, model)) else "."
    if len(results.table("selection", model=model)) and (
        kept := results.models[model].design.inputs
    ):
        text += f" It kept {words.series(list(map(results.in_prose, kept)), 30)}."
    for chosen in results.table("chosen", model=model).itertuples():
        text += f" On all rows, “{chosen.winner}” won."
    shown = [
        f"{name} {_statistic(statistics[key])}"
        for key, name in results.outcome.words.statistics.items()
        if key in statistics
    ]
    if shown:
        text += f" Fitted to {words.count(statistics['n'])} rows: {words.series(shown)}"
        if "p_value" in statistics:
            p = words.p_in_prose(statistics["p_value"])
            text += f" (overall test on {words.count(statistics['df'])} df, {p})"
        text += "."
    if "trees" in statistics:
        text += f" It has {words.counted(statistics['trees'], 'tree')}."
    for row in results.leading("resamples", model=model).itertuples():
        if known(getattr(row, "different_models", None)) and row.design in ("cv", "bootstrap"):
            where = "folds" if row.design == "cv" else "bootstrap replicates"
            chosen = f"{words.count(row.different_models)} different models"
            chosen = chosen if row.different_models > 1 else "the same model"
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
    if value % 1 == 0 and abs(value) < 1e12:
        return words.count(value)
    return words.number(value, 5 if abs(value) > 100 else 3)


def _slopes(results: Results, model: str) -> tuple[list[Any], str]:
    """In the formula's order or, for a shrunk or a long list, by size; and a note that says so."""
    rows, note = results.table("coefficients", model=model, fit="full"), ""
    rows = rows[1:] if results.outcome.family.has_intercept else rows
    if rows.empty or results.specs[model].existing:
        return list(rows.itertuples()), note
    if removed := (rows.estimate == 0).sum():
        note = f" Coefficients of 0 ({words.count(removed)} of {len(rows):,}) are not listed."
    if "lambda" in results.statistics(model) or len(rows) > MOST_ROWS:
        owners = pd.factorize(rows.term.map(results.names.owner))[0]
        reach = rows.per_sd.abs().groupby(owners).transform("max")
        rows = rows.iloc[np.lexsort((owners, -reach))]
        note += " Terms are in order of their largest coefficient per standard deviation."
    return list(rows[rows.estimate != 0].itertuples()), note


def _how_tested(results: Results, model: str, methods: list[str]) -> str:
    spec = results.specs[model]
    if methods:
        return _METHODS[methods[-1]]
    if (
        results.cause != "event"
        and spec.has_inference
        and results.table("coefficients", model=model, cause="event").se.notna().any()
    ):
        return "These events are too few for every coefficient, so a light ridge penalty stood in."
    if spec.has_inference:
        return "Standard errors must allow for the imputation, and so need the bootstrap."
    return (
        ""
        if spec.existing
        else "Tests and intervals don't hold after shrinkage, selection or a choice among models."
    )


def _coefficients(results: Results, model: str) -> Grid:
    slopes, order = _slopes(results, model)
    names, ratio = results.names, results.outcome.words.ratio_column
    every = results.table("coefficients", model=model, fit="full")
    intercept = list(every[:1].itertuples()) if results.outcome.family.has_intercept else []
    methods = [row.method for row in [*intercept, *slopes] if known(row.se)]

    def as_ratio(row: Any) -> str:
        kind = names.kinds.get(row.term)
        if row in intercept or (kind and (kind.has_basis or kind.parts[0].factor.op == "offset")):
            return ""
        return words.ratio(*(getattr(row, f"{ratio}{end}") for end in ("", "_lower", "_upper")))

    columns: dict[str, Callable[[Any], str]] = {
        "Coefficient": lambda row: _coefficient(row.estimate, row.lower, row.upper)
    }
    if ratio:
        columns[results.outcome.words.effect] = as_ratio
    if methods:
        columns |= {
            "SE": lambda row: words.interval(row.se),
            "p": lambda row: words.p_value(row.p_value),
        }
    if "wald_rubin" in methods:
        columns["FMI"] = lambda row: words.number(row.fmi, 2, 2)
    rows = [["Intercept", *(cell(row) for cell in columns.values())] for row in intercept]
    for row in slopes:
        kind = names.kinds.get(row.term)
        if kind and kind.reference is not None:
            reference = names.level(names_in(kind.parts[0].factor)[0], kind.reference)
            if all(own[0] != reference for own in rows):
                rows.append([reference, "Reference", *[""] * (len(columns) - 1)])
        rows.append([names.column(row.term), *(cell(row) for cell in columns.values())])
    note = _how_tested(results, model, methods) + order
    kinds = [names.kinds[row.term] for row in slopes if row.term in names.kinds]
    if results.cause == "event" and any(kind.parts[0].factor.op == "offset" for kind in kinds):
        note += " The coefficient of an offset is fixed at 1."
    if any(len(kind.parts) > 1 for kind in kinds):
        note += " A term also in an interaction holds where its partner is 0 or at its reference."
    if any(cell.startswith((">", "<0.0001")) for row in rows for cell in row[2:3] if ratio):
        note += " Where one unit is far beyond a term's range, see its effect between two values."
    caption = f"Coefficients of “{model}”"
    caption += "" if results.cause == "event" else " for the competing events"
    caption += ", for one unit of each term" + (", with 95% intervals" if methods else "")
    return Grid(caption, ["Term", *columns], rows, "coefficients", note)


def _coefficient(estimate: float, lower: float, upper: float) -> str:
    """With a digit more than its interval supports, so that a prediction can be rebuilt."""
    text = words.interval(estimate, lower, upper)
    return (
        words.Interval(text.numbers, text.decimals + 1)
        if isinstance(text, words.Interval)
        else text
    )


def _test_name(row: Any) -> str:
    if row.test == "wald":
        return "Wald F" if row.form == "f" else "Wald χ²"
    return _TESTS[row.test]


def _test_cells(row: Any) -> list[str]:
    return [
        words.interval(row.statistic, most_decimals=2),
        words.count(row.df),
        words.p_value(row.p_value),
    ]


def _terms(results: Results, model: str) -> Grid:
    tests = {row.term: row for row in results.table("terms", model=model).itertuples()}
    inflation = {row.term: row for row in results.table("inflation", model=model).itertuples()}
    rows = []
    for term in inflation or tests:
        cells = (
            _test_cells(tests[term]) if term in tests else ["", words.count(inflation[term].df), ""]
        )
        vif = [words.interval(inflation[term].vif, most_decimals=1)] if inflation else []
        rows.append([results.names.term(term), *cells, *vif])
    note = (
        "A term inside an interaction is not tested on its own. " if len(tests) < len(rows) else ""
    )
    if inflation:
        note += (
            "VIF is the variance inflation factor, generalised for a term of several columns; the "
            "larger it is, the harder it is to tell the term from the others."
        )
        note += " An interaction inflates it harmlessly." if len(tests) < len(rows) else ""
    test = next(map(_test_name, tests.values()), "")
    header = ["Term", test, "df", "p", *(["VIF"] if inflation else [])]
    return Grid(f"Test of dropping each term from “{model}”", header, rows, "terms", note)


def _predictors(results: Results, model: str) -> Grid:
    asked = {"nonlinear": "Non-linearity", "with_interactions": "Any effect, with interactions"}
    rows = [
        [results.label(row.predictor), asked[row.hypothesis], _test_name(row), *_test_cells(row)]
        for row in results.table("predictor_tests", model=model).itertuples()
    ]
    header = ["Predictor", "Test of", "By", "Statistic", "df", "p"]
    return Grid(
        f"Tests of curves and of whole predictors in “{model}”",
        header,
        rows,
        "predictor_tests",
        words=3,
    )
