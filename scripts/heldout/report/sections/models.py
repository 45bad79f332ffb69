"""What each model says: its fit, coefficients and tests, with its figures among them."""

from heldout.report import words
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
from heldout.report.sections.model_figures import BASIS, effects, forest, largest, residuals, tuning
from heldout.tables import Row, first, known

_METHODS = {
    "wald_model": "Wald intervals and tests.",
    "wald_cluster_robust": "Intervals and tests count patients, by a cluster-robust sandwich.",
    "wald_bootstrap": "Standard errors are the bootstrap's, and so allow for the imputation.",
    "wald_firth": "Wald intervals and tests.",
    "profile": "Profile penalised likelihood intervals and tests; the intercept's are Wald's.",
}
_TESTS = {"f": "F", "likelihood_ratio": "Likelihood ratio χ²", "wald": "Wald"}
_TESTS["penalised_likelihood_ratio"] = "Penalised likelihood ratio χ²"
_STATISTICS = {"deviance": "deviance", "null_deviance": "null deviance", "aic": "AIC"}
_STATISTICS |= {"lr_chi2": "likelihood ratio χ²", "mcfadden_r2": "McFadden's R²", "r2": "R²"}
_STATISTICS |= {"adjusted_r2": "adjusted R²", "residual_se": "residual standard error", "f": "F"}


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
    rows = [
        [row["model"], row["versus"], _TESTS[row["test"]], *_test_cells(row)]
        for row in results.rows("nested")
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
    spec, statistics = results.specs[model], results.statistics(model)
    kind = kind_of(results, model)
    text = (
        kind[0].upper()
        + kind[1:]
        + (f": {words.shortened(spec.formula, 400)}." if spec.formula else ".")
    )
    if chosen := first(results.rows("chosen", model=model)):
        text += f" On all rows, {chosen['winner']} won."
    shown = [
        f"{name} {words.number(statistics[key], 5 if statistics[key] > 100 else 3)}"
        for key, name in _STATISTICS.items()
        if key in statistics and (results.binary or "deviance" not in key)
    ]
    if shown:
        text += f" Fitted to {words.count(statistics['n'])} rows: {words.series(shown)}"
        p = words.p_value(statistics.get("p_value"))
        text += (
            f" (overall test on {statistics['df']} df, p {p if '<' in p else f'= {p}'})."
            if "p_value" in statistics
            else "."
        )
    if "lambda" in statistics:
        lam, l1, l2 = (words.number(statistics[key]) for key in ("lambda", "lambda1", "lambda2"))
        loss = "deviance" if results.binary else "RSS"
        text += (
            f" On glmnet's scale λ = {lam} and alpha = {statistics['alpha']:g}, which leaves "
            f"{words.count(statistics['nonzero'])} coefficients other than 0. In the form {loss} + "
            f"λ₁Σ|β| + λ₂Σβ², for standardised predictors, λ₁ = {l1} and λ₂ = {l2}."
        )
    return text


def _coefficients(results: Results, model: str) -> Grid:
    intercept = first(results.rows("coefficients", model=model, fit="full"))
    rows = [intercept, *largest(results, model, MOST_ROWS)]
    tested = known(intercept["se"])
    columns = {"Term": lambda row: row["term"], "Coefficient": words.estimate}
    if results.binary:
        columns["Odds ratio"] = lambda r: (
            "" if r is intercept or BASIS.match(r["term"]) else words.estimate(r, "odds_ratio")
        )
    if tested:
        columns |= {
            "SE": lambda r: words.number(r["se"], 2),
            "p": lambda r: words.p_value(r["p_value"]),
        }
    spec = results.specs[model]
    note = _METHODS.get(rows[-1].get("method", ""), "")
    if spec.has_inference and not tested:
        note = "Standard errors must allow for the imputation, and so need the bootstrap."
    elif not tested and not spec.existing:
        note = "Tests and intervals don't hold after shrinkage or a choice among models."
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    caption = f"Coefficients of {model}" + ", with 95% intervals" * tested
    return Grid(caption, list(columns), cells, "coefficients", note)


def _test_cells(row: Row) -> list[str]:
    return [words.number(row["statistic"], 3, 3), str(row["df"]), words.p_value(row["p_value"])]


def _terms(results: Results, model: str) -> Grid:
    rows = results.rows("terms", model=model)
    return Grid(
        f"Test of dropping each term from {model}",
        ["Term", _TESTS[first(rows).get("test", "f")], "df", "p"],
        [[row["term"], *_test_cells(row)] for row in rows],
        "terms",
        "A term inside an interaction is not tested on its own."
        * any(":" in r["term"] for r in rows),
    )
