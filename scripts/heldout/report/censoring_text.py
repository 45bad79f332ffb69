"""What the methods say of censoring, from the censoring model that each cohort was given."""

from collections.abc import Iterator

from heldout import words
from heldout.report.results import Results


def estimator_of_risk(results: Results) -> str:
    """Return the name of the estimator of an observed risk."""
    has_competing = "competing" in results.outcome.causes
    return "Aalen\N{EN DASH}Johansen" if has_competing else "Kaplan\N{EN DASH}Meier"


def censoring_methods(results: Results) -> Iterator[str]:
    """Yield the sentences on censoring weights and observed risks, if the outcome is a time."""
    if not results.horizon:
        return
    estimator, plain = estimator_of_risk(results), []
    for cohort in results.cohorts:
        model = results.table("censoring_model", cohort=cohort)
        if model.empty:
            plain.append(cohort)
            continue
        variables = words.series(list(map(results.in_prose, model.variable)), 30)
        p_value, strata = model.p_value.iloc[0], int(model.strata.iloc[0])
        why = f"censoring was allowed to depend on {variables}"
        if words.known(p_value):
            why = f"censoring depended on {variables} ({words.p_in_prose(p_value)})"
        yield (
            f"In {results.cohort_words(cohort)}, {why}. Its probability was therefore estimated by "
            f"the Kaplan\N{EN DASH}Meier method within {strata} strata of a Cox model for "
            "censoring, and the observed risks, AUC, C and Brier score were weighted accordingly."
        )
    if plain:
        where = words.series(list(map(results.cohort_words, plain)), 20)
        opening = "For" if plain == results.cohorts else f"In {where}, for"
        yield (
            f"{opening} the AUC, Uno's C and the Brier score, patients were weighted by the "
            "inverse of their Kaplan\N{EN DASH}Meier probability of remaining uncensored."
        )
    source = "Cox models on the predicted log hazard"
    source = "pseudo-values" if "competing" in results.outcome.causes else source
    yield (
        f"Observed risks were {estimator} estimates, and the calibration slope and curve came "
        f"from {source}."
    )
