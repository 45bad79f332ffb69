"""Findings that something else would serve patients better than the model that leads."""

from collections.abc import Iterator

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.measures import MEASURES
from heldout.report.findings.finding import Finding
from heldout.report.results import Results


def _existing_models(results: Results) -> Iterator[Finding]:
    error, own = MEASURES[results.outcome.roles.error], results.honest(results.best)
    existing = [name for name, spec in results.specs.items() if spec.existing]
    cohorts = [Key(own.model, "external", cohort) for cohort in results.cohorts[1:]]
    for key in [own, *cohorts] if existing and results.developed else []:
        theirs = min(
            (Key(name, "external", key.cohort or MAIN) for name in existing),
            key=lambda other: results.value(other, error.name),
        )
        better, worse = results.measure(theirs, error.name), results.headline(key, error.name)
        if better.estimate < worse.estimate:
            where = f" in {results.test_name(key)}" if key.cohort else ""
            figures = [words.number(row.estimate, 4) for row in (better, worse)]
            yield Finding(
                f"The existing model “{theirs.model}” predicted better than “{key.model}”{where}: "
                f"{error.label} {figures[0]} against {figures[1]}. The table of paired differences "
                "says whether chance could explain that.",
                f"a lower {error.label} than the best model developed here",
                key,
            )


def _no_benefit(results: Results, everywhere: bool) -> Iterator[Finding]:
    for key in [results.honest(results.best), *results.harder_tests(results.best)]:
        rows = list(results.leading("net_benefit", key).itertuples())
        beaten = [row for row in rows if row.estimate <= max(row.treat_all, 0) + 1e-12]
        if beaten and (len(beaten) == len(rows)) == everywhere:
            rivals = dict.fromkeys("everyone" if row.treat_all > 0 else "nobody" for row in beaten)
            thresholds = words.series([words.percent(row.threshold) for row in beaten])
            yield Finding(
                f"Acting on “{key.model}” does no better than treating {' or '.join(rivals)} at a "
                f"threshold of {thresholds}, in {results.test_name(key)}.",
                "net benefit no higher than that of treating everyone or nobody",
                key,
            )


def outdone(results: Results) -> Iterator[Finding]:
    """These open the report."""
    yield from _existing_models(results)
    yield from _no_benefit(results, everywhere=True)


def thresholds(results: Results) -> Iterator[Finding]:
    return _no_benefit(results, everywhere=False)


def any_threshold(results: Results) -> Iterator[Finding]:
    """For a later horizon, whose findings do not open the report."""
    yield from _no_benefit(results, everywhere=True)
    yield from thresholds(results)


def given_predictions(results: Results) -> Iterator[Finding]:
    for name, spec in results.specs.items():
        if spec.score:
            yield Finding(
                f"The points of “{name}” were taken as given. If the score was devised on these "
                "patients, its figures flatter it.",
                "a points score",
                results.honest(name),
            )
        if spec.given:
            yield Finding(
                f"The predictions of “{name}” were taken as given, and not held out. If they were "
                "fitted to these patients, its figures flatter it.",
                "a column of another tool's predictions",
                results.honest(name),
            )
