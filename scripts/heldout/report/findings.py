"""What should worry the reader. Each finding comes from the numbers, and states its rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from heldout.report import verdicts, words
from heldout.report.results import POOLING_GAP, Results, design_name, key_of
from heldout.spec import MAIN
from heldout.tables import Row, first, known

_FEW = 100
_LOSS = 0.05
_OPTIMISM = 0.05
_IMPUTED = 0.25
_CASE_MIX = 1
_SHORT = {"calibration_slope": "slope", "calibration_intercept": "mean error", "oe_ratio": "O:E"}
_SHORT["eavg"] = "mean error"


@dataclass(frozen=True)
class Finding:
    text: str
    rule: str


def findings(results: Results) -> list[Finding]:
    checks = (
        _leaks,
        _odd_values,
        _no_skill,
        _calibration,
        _parts,
        _missing,
        _sample,
        _overfitting,
        _pooling,
        _resamples,
    )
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
            cohort = _among(key["cohort"] or MAIN)
            figure = (
                f"{_SHORT.get(metric, words.METRICS[metric])} {words.number(row['estimate'], 2)}"
            )
            found.append(f"{key['model']}{cohort} ({figure})")
    return words.series(found, 4)


def _leaks(results: Results) -> Iterator[Finding]:
    for row in (row for row in results.rows("checks") if row["check"] != "missing_code"):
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


def _odd_values(results: Results) -> Iterator[Finding]:
    if codes := [
        f"{r['value']} in {r['variable']}" for r in results.rows("checks", check="missing_code")
    ]:
        yield Finding(
            f"Taken as real values, but they may mean missing: {words.series(codes, 4)}. If they "
            "do, declare them under data.columns.",
            "a level such as n/a, or a far-off number such as 999",
        )
    apart = [
        f"{row['variable']} in {row['cohort']}"
        for row in results.rows("case_mix", level="")
        if abs(row["standardised_difference"]) > _CASE_MIX
    ]
    if apart:
        yield Finding(
            f"Far from the development data: {words.series(apart, 4)}. Are the units the same?",
            f"a standardised difference over {_CASE_MIX}",
        )


def _no_skill(results: Results) -> Iterator[Finding]:
    metric, floor = ("auc", 0.5) if results.binary else ("r2", 0)
    if empty := [model for model in results.specs if verdicts.predicts_a_constant(results, model)]:
        yield Finding(
            f"Everyone gets the same prediction from {words.series(empty, 4)}.",
            "no predictor in the final model",
        )

    def no_skill(row: Row) -> bool:
        # A miscalibrated model can have no R² to speak of, and still rank patients well.
        ranks = not results.binary and results.measure(row, "calibration_slope")["lower"] > 0
        return bool(row["lower"] <= floor and not ranks and row["model"] not in empty)

    if weak := _where(results, metric, no_skill):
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


def _calibration(results: Results) -> Iterator[Finding]:
    level = verdicts.level_metric(results), verdicts.level_rule(results)
    rules = {
        "too extreme": ("calibration_slope", f"calibration slope under {verdicts.LOW}"),
        "too close to the average": (
            "calibration_slope",
            f"calibration slope over {verdicts.HIGH}",
        ),
        "too high overall": level,
        "too low overall": level,
        "off in part of their range": (
            "eavg",
            "the curve's band misses the diagonal in a third of the range, and the mean error is "
            "over a tenth of the event rate",
        ),
    }
    for fault, (metric, rule) in rules.items():

        def has_fault(row: Row, fault: str = fault) -> bool:
            return fault in verdicts.calibration_faults(results, row)

        if found := _where(results, metric, has_fault):
            yield Finding(f"Predictions are {fault} for {found}.", rule)


def _parts(results: Results) -> Iterator[Finding]:
    """Only within the main data: a cohort that is off as a whole has a finding of its own."""
    for table, kind, names in (
        ("centres", "centre", ["centre"]),
        ("subgroups", "subgroup", ["variable", "level"]),
    ):
        found = [
            f"{row['model']} in {' '.join(row[name] for name in names)} "
            f"({words.number(row['estimate'], 2)})"
            for row in results.rows(table, metric=verdicts.level_metric(results))
            if row["cohort"] in (None, MAIN)
            and verdicts.level_fault(row, results.value(row, "rmse"))
            and not row["lower"] <= results.binary <= row["upper"]
        ]
        if found:
            yield Finding(
                f"Predictions are too high or low within a {kind} for {words.series(found, 4)}.",
                f"{verdicts.level_rule(results)}, and more than chance explains",
            )


def _missing(results: Results) -> Iterator[Finding]:
    imputing = results.config["data"]["missing"] == "impute"
    for cohort in results.cohorts:
        flow, among = results.rows("flow", cohort=cohort), _among(cohort)
        lost = sum(row["removed"] for row in flow if row["step"].startswith("missing"))
        if (share := lost / (lost + flow[-1]["remaining"])) > _LOSS:
            hint = " `missing: impute` keeps rows that lack only predictors."
            yield Finding(
                f"{words.count(lost)} rows ({words.percent(share)}){among} were dropped for "
                "missing values, and those that remain may differ from them."
                + (hint if first(flow, step="missing_predictor") and not imputing else ""),
                f"more than {_LOSS:.0%} of eligible rows",
            )
        gaps = [
            f"{row['variable']} ({words.percent(row['share'])})"
            for row in results.rows("missingness", cohort=cohort)
            if imputing and row["share"] > _IMPUTED and row["variable"] != results.outcome.name
        ]
        if gaps:
            yield Finding(
                f"Much of {words.series(gaps, 4)}{among} is missing, and performance depends on "
                "its imputation.",
                f"more than {_IMPUTED:.0%} of a predictor",
            )


def _among(cohort: str) -> str:
    return "" if cohort == MAIN else f" in {cohort}"


def _sample(results: Results) -> Iterator[Finding]:
    for cohort in results.cohorts:
        size, among = results.size(cohort), _among(cohort)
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
        needs = words.series(
            [f"{r['model']} ({words.count(r['needed'])} needed)" for r in short], 4
        )
        yield Finding(
            f"The sample of {words.count(short[0]['available'])} is smaller than is recommended "
            f"for {needs}.",
            "Riley's minimum sample size for the candidate parameters",
        )


def _overfitting(results: Results) -> Iterator[Finding]:
    metric = "auc" if results.binary else "r2"
    gaps = [
        f"{model} (by {words.number(gap, 2, 2)})"
        for model in results.developed
        if (gap := results.optimism(model)) > _OPTIMISM
    ]
    if gaps:
        yield Finding(
            f"The apparent {words.METRICS[metric]} flatters {words.series(gaps, 4)}. Quote the "
            "cross-validated one.",
            f"apparent minus cross-validated over {_OPTIMISM}",
        )
    if wide := [model for model in results.developed if results.bootstrap_doubtful(model)]:
        yield Finding(
            f"The bootstrap corrects too little for {words.series(wide, 4)}. "
            "Trust cross-validation.",
            "fewer than three events a parameter, or six patients if the outcome is continuous",
        )


def _pooling(results: Results) -> Iterator[Finding]:
    bias = (
        "Pooling ranks patients from different folds against each other, which biases the AUC of a "
        "weak or heavily shrunk model downwards."
    )
    reasons = {
        True: bias,
        False: "The pooled AUC is higher, as it gains from differences between folds.",
    }
    keys = [key_of(model, "cv") for model in results.developed if results.binary]
    for mean_is_higher, reason in reasons.items():
        models = [
            key["model"]
            for key in keys
            if results.pooling_biased(key)
            and (results.value(key, "auc_fold_mean") > results.value(key, "auc")) == mean_is_higher
        ]
        if models:
            yield Finding(
                f"For {words.series(models, 4)} the AUC given first is the mean of the folds, with "
                f"the wider of the two intervals. {reason}",
                f"the pooled AUC and the fold mean differ by over {POOLING_GAP}",
            )
    if keys and not known(results.value(keys[0], "auc_fold_mean")):
        yield Finding(f"Only the pooled AUC exists. {bias}", "no fold has both outcomes")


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
