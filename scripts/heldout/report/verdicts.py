"""The verdicts on calibration, in words."""

from typing import Any

from heldout import words
from heldout.config.spec import Key
from heldout.measures import MEASURES
from heldout.report.results import Results

RULE = "beyond the tolerance in the calibration section, and more than chance explains"


def predicts_a_constant(results: Results, model: str) -> bool:
    return not results.models[model].design.names


def figure(results: Results, row: Any) -> str:
    """The figure behind a row of `verdicts`, with its name."""
    if row.aspect == "shape":
        size = words.interval(row.estimate, row.lower, row.upper)
        return f"a typical bend in the linear predictor of {size}"
    measure = MEASURES[
        results.outcome.roles.level if row.aspect == "level" else "calibration_slope"
    ]
    return f"{measure.in_prose} {measure.text(row.estimate, row.lower, row.upper)}"


def _in_brackets(results: Results, row: Any) -> str:
    text = figure(results, row).removeprefix("calibration slope ")
    return text.replace(" (", ", ").removesuffix(")")


def more_data(needed: float) -> str:
    if needed > 100_000:
        return "it would take over 100,000 patients to tell"
    return f"about {words.count(float(f'{needed:.2g}'))} patients would tell"


def cell(row: Any) -> str:
    if row.verdict == "off":
        return f"Off: {row.direction}"
    if row.verdict == "good":
        return "Good"
    return f"Unclear: {more_data(row.needed) if words.known(row.needed) else 'not measurable'}"


def in_prose(results: Results, key: Key) -> str:
    """For a paper, which has just given the figures."""
    rows = list(results.leading("verdicts", key).itertuples())
    parts = [
        f"was off in {row.aspect}, with predictions {row.direction}"
        for row in rows
        if row.verdict == "off"
    ]
    for verdict, was in (("good", "was good in"), ("unclear", "was unclear in")):
        if aspects := [row.aspect for row in rows if row.verdict == verdict]:
            parts.append(f"{was} {words.series(aspects)}")
    text = f"Calibration {'; it '.join(parts)}" if parts else ""
    if key.design == "cv" and any(row.aspect == "level" and row.verdict == "good" for row in rows):
        text += ". A good level is to be expected within the development data"
    return text


def sentence(results: Results, key: Key) -> str:
    """What is off, then what is good, then what can't be told."""
    rows = list(results.leading("verdicts", key).itertuples())

    def listed(verdict: str) -> str:
        return words.series(
            [
                f"{row.aspect} ({_in_brackets(results, row)})"
                if row.aspect != "shape" and words.known(row.estimate)
                else row.aspect
                for row in rows
                if row.verdict == verdict
            ]
        )

    text = [
        f"Off in {row.aspect}: predictions are {row.direction}"
        + ("." if row.aspect == "shape" else f", with {figure(results, row)}.")
        for row in rows
        if row.verdict == "off"
    ]
    verdicts, needs = (
        {row.verdict for row in rows},
        [r.needed for r in rows if words.known(r.needed)],
    )
    if "good" in verdicts:
        text.append(f"Good in {listed('good')}.")
    if "unclear" in verdicts:
        remedy = more_data(max(needs)) if needs else "these predictions allow no test"
        text.append(f"Unclear in {listed('unclear')}: {remedy}.")
    return " ".join(text)
