"""What should worry the reader. Each finding comes from the numbers, and states its rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from heldout.report import words
from heldout.report.results import POOLING_GAP, Results, cohort_name, design_name, key_of
from heldout.spec import MAIN
from heldout.tables import Row, first

# A calibration slope or an observed : expected ratio outside these limits is called out.
LOW, HIGH = 0.8, 1.25
_FEW = 100
_LOSS = 0.05
_OPTIMISM = 0.05


@dataclass(frozen=True)
class Finding:
    text: str
    rule: str


def findings(results: Results) -> list[Finding]:
    checks = (_leaks, _no_skill, _calibration, _sample, _overfitting, _resamples)
    return [finding for check in checks for finding in check(results)]


def _held_out(results: Results) -> list[Row]:
    cohorts = results.config["external"]
    return [
        key
        for model in results.specs
        for key in [results.honest(model), *(key_of(model, "external", c) for c in cohorts)]
    ]


def _where(results: Results, metric: str, test: Callable[[Row], bool]) -> str:
    """The models and cohorts in which a measure meets a test, each with its value."""
    found = []
    for key in _held_out(results):
        if results.has(key, metric) and test(row := results.measure(key, metric)):
            cohort = "" if key["cohort"] in (None, MAIN) else f" in {key['cohort']}"
            found.append(f"{key['model']}{cohort} ({words.number(row['estimate'], 2, 2)})")
    return words.series(found, 4)


def _leaks(results: Results) -> Iterator[Finding]:
    for row in results.rows("checks"):
        count = words.count(row["count"])
        if row["check"] == "repeated_id":
            yield Finding(
                f"The unused column '{row['variable']}' looks like a repeated patient id: it has "
                f"{count} different values. If it is one, set data.id; until then a patient can "
                "be on both sides of a fold, and every figure here is too good.",
                "a column named or coded like an id, whose values repeat",
            )
        elif row["check"] == "identical_rows":
            yield Finding(
                f"{count} rows of {row['cohort']} are identical to development rows. If they are "
                "the same patients, that cohort is not external.",
                "more identical rows than chance explains",
            )
        else:
            yield Finding(
                f"The predictor '{row['variable']}' looks like an id. Name it as data.id, or take "
                "it out of the formula.",
                "named like an id, and different in every row",
            )
    for row in results.rows("flow", step="seen_in_development"):
        yield Finding(
            f"{words.count(row['removed'])} rows of {row['cohort']} belong to patients who are "
            "also in the development data, and were left out of its validation.",
            "the same data.id in both files",
        )


def _no_skill(results: Results) -> Iterator[Finding]:
    metric, floor = ("auc", 0.5) if results.binary else ("r2", 0)
    if weak := _where(results, metric, lambda row: row["lower"] <= floor):
        yield Finding(
            f"There is no clear sign of any predictive value for {weak}.",
            f"the interval of the held-out {words.METRICS[metric]} reaches {floor}",
        )
    if perfect := _where(results, metric, lambda row: row["estimate"] > 0.99):
        yield Finding(
            f"Prediction is almost perfect for {perfect}. Check that no predictor gives the "
            "outcome away.",
            f"held-out {words.METRICS[metric]} above 0.99",
        )


def curve_departs(results: Results, key: Row) -> bool:
    """Whether the curve is off the diagonal by more than chance, and by enough to matter."""
    key = key_of(key["model"], key["design"], key["cohort"])
    curve, size = results.leading("calibration_curve", **key), results.measure(key, "brier")
    off = sum(not row["lower"] <= row["predicted"] <= row["upper"] for row in curve)
    if not results.binary or 3 * off <= len(curve):
        return False
    rate = size["events"] / size["n"]
    return bool(results.value(key, "eavg") > 0.1 * min(rate, 1 - rate))


def _calibration(results: Results) -> Iterator[Finding]:
    if low := _where(results, "calibration_slope", lambda row: row["estimate"] < LOW):
        yield Finding(f"Predictions are too extreme for {low}.", f"calibration slope under {LOW}")
    if high := _where(results, "calibration_slope", lambda row: row["estimate"] > HIGH):
        yield Finding(
            f"Predictions stay too close to the average for {high}.",
            f"calibration slope over {HIGH}",
        )
    if off := _where(results, "oe_ratio", lambda row: not LOW <= row["estimate"] <= HIGH):
        yield Finding(
            f"Risks are too high or too low overall for {off}.",
            f"observed : expected outside {LOW} to {HIGH}",
        )
    if bent := _where(results, "eavg", lambda row: curve_departs(results, row)):
        yield Finding(
            f"Risks are off in part of their range for {bent}: see the calibration plot.",
            "the curve's band misses the diagonal in a third of the range, and the mean error, "
            "shown, is over a tenth of the event rate",
        )


def _sample(results: Results) -> Iterator[Finding]:
    for cohort in results.cohorts:
        flow, size = results.rows("flow", cohort=cohort), results.size(cohort)
        lost = sum(row["removed"] for row in flow if row["step"].startswith("missing"))
        among = "" if cohort == MAIN else f" in {cohort_name(cohort)}"
        if (share := lost / (lost + size["n"])) > _LOSS:
            can_impute = results.config["data"]["missing"] == "drop" and first(
                flow, step="missing_predictor"
            )
            yield Finding(
                f"{words.count(lost)} rows ({words.percent(share)}){among} were dropped for "
                "missing values, and those that remain may differ from them."
                + (
                    " `missing: impute` keeps rows that lack only predictors." if can_impute else ""
                ),
                f"more than {_LOSS:.0%} of eligible rows",
            )
        fewest, what = size.get("patients") or size["n"], "patients"
        if results.binary:
            fewest, what = min(
                (size["events"], "events"), (size["n"] - size["events"], "non-events")
            )
        if fewest < _FEW:
            yield Finding(
                f"With only {fewest} {what}{among}, performance is measured imprecisely, and the "
                "intervals may be too narrow.",
                f"fewer than {_FEW} {what}",
            )
    short = [
        r for r in results.rows("sample_size", criterion="all") if r["needed"] > r["available"]
    ]
    if short:
        needs = words.series([f"{r['model']} ({words.count(r['needed'])})" for r in short], 4)
        yield Finding(
            f"The sample of {words.count(short[0]['available'])} is smaller than is recommended "
            f"for {needs}.",
            "Riley's minimum sample size, shown, for the candidate parameters",
        )


def _overfitting(results: Results) -> Iterator[Finding]:
    metric = "auc" if results.binary else "r2"
    gaps, pooled = [], []
    for model in results.developed:
        cv = key_of(model, "cv")
        held_out = results.headline_measure(cv) if results.binary else results.measure(cv, "r2")
        gap = results.value(key_of(model, "apparent"), metric) - held_out["estimate"]
        gaps += [f"{model} (by {words.number(gap, 2, 2)})"] * (gap > _OPTIMISM)
        pooled += [model] * results.pooling_biased(cv)
    if gaps:
        yield Finding(
            f"The apparent {words.METRICS[metric]} flatters {words.series(gaps, 4)}. Quote the "
            "cross-validated one.",
            f"apparent minus cross-validated over {_OPTIMISM}",
        )
    if pooled:
        yield Finding(
            f"For {words.series(pooled, 4)} the AUC given first is the mean of the folds. Pooling "
            "ranks patients from different folds against each other, which biases the AUC of a "
            "weak or heavily shrunk model downwards.",
            f"the pooled AUC and the fold mean differ by over {POOLING_GAP}",
        )
    if wide := [model for model in results.developed if results.bootstrap_doubtful(model)]:
        yield Finding(
            f"The bootstrap corrects too little for {words.series(wide, 4)}. "
            "Trust cross-validation.",
            "fewer than three events a parameter, or six patients if the outcome is continuous",
        )


def _resamples(results: Results) -> Iterator[Finding]:
    remedies = {
        "separated": ("Separation arose", "Firth's penalty stood in for maximum likelihood there."),
        "absent_level": ("A level or column was absent", "It was given no effect there."),
    }
    for event, (what, remedy) in remedies.items():
        met = [
            f"{row[event]} of {row['resamples']} resamples of {row['model']} "
            f"({design_name(row).lower()})"
            for row in results.leading("resamples")
            if row[event]
        ]
        if met:
            yield Finding(
                f"{what} in {words.series(met, 4)}. {remedy} Every held-out row was still scored.",
                "any such resample",
            )
