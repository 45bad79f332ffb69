"""The report's opening: the answer in plain words."""

from pathlib import Path

from heldout.report import words
from heldout.report.blocks import Grid
from heldout.report.findings import findings
from heldout.report.results import Results, design_name, key_of
from heldout.report.verdicts import calibration_faults, level_metric, predicts_a_constant
from heldout.tables import Row, known


def answer(results: Results) -> list[tuple[str, str]]:
    model = results.best
    key = results.honest(model)
    lines = [("Model", _which(results, model)), ("Patients", _whom(results))]
    lines += [
        ("In new patients", _how_well(results, key)),
        ("Calibration", _calibrated(results, key)),
    ]
    for cohort in results.config["external"]:
        theirs = key_of(model, "external", cohort)
        main = results.headline_measure(theirs)
        figure = f"{words.METRICS[main['metric']]} {words.estimate(main)}"
        lines.append((f"In {cohort}", f"{figure}. {_calibrated(results, theirs)}"))
    return lines


def kind_of(results: Results, model: str) -> str:
    spec = results.specs[model]
    if spec.existing:
        return "an existing model, validated as given"
    if spec.candidates:
        names = words.series([candidate.name for candidate in spec.candidates])
        return f"the best of {names} in inner cross-validation"
    penalty = {"none": "", "firth": " with Firth's penalty"}.get(
        spec.penalty, f" with the {spec.penalty.replace('_', ' ')} penalty"
    )
    size = results.parameters[model]
    family = "logistic" if results.binary else "linear"
    return f"{family} regression{penalty} on {size:,} parameter{'s' * (size != 1)}"


def _which(results: Results, model: str) -> str:
    text = f"{model}, {kind_of(results, model)}, predicts {results.target}."
    if len(results.developed) > 1:
        text += (
            f" Of the {len(results.developed)} models developed it had the least held-out error,"
            " which is partly luck if they are close."
        )
    return text


def sample_words(results: Results, size: Row) -> str:
    text = f"{words.count(size['n'])} patients"
    if "patients" in size:
        text = f"{words.count(size['n'])} rows from {words.count(size['patients'])} patients"
    if results.binary:
        rate = words.percent(size["events"] / size["n"])
        text += f", with {words.count(size['events'])} events ({rate})"
    return text


def _whom(results: Results) -> str:
    file = Path(results.config["data"]["path"]).name
    patients = sample_words(results, results.size())
    return f"{patients}, in {file}. The figures hold for patients like them."


def _how_well(results: Results, key: Row) -> str:
    main = results.headline_measure(key)
    how = "" if key["design"] == "external" else ", by cross-validation"
    if results.binary:
        metric, held_out = "auc", main["estimate"]
        which = " (mean of folds)" * (main["metric"] == "auc_fold_mean")
        text = (
            f"AUC{which} {words.estimate(main)}{how}: of two patients, one with the event and one "
            f"without, the model gives the first the higher risk {held_out:.0%} of the time."
        )
    else:
        metric = "r2"
        text = (
            f"A prediction is typically off by {words.estimate(main)} (RMSE){how}, and R² is "
            f"{words.estimate(results.measure(key, 'r2'))}."
        )
    if known(naive := results.value(key_of(key["model"], "apparent"), metric)):
        gap = results.optimism(key["model"])
        verdict = f"optimistic by {words.number(gap, 3, 3)}" if gap >= 0.0005 else "no higher"
        text += (
            f" The naive {words.METRICS[metric]}, on the rows that the model was fitted to, is "
            f"{words.number(naive, 3, 3)}: {verdict}."
        )
    return text


def _calibrated(results: Results, key: Row) -> str:
    slope, level = (results.measure(key, m) for m in ("calibration_slope", level_metric(results)))
    average = f"{'observed : expected' if results.binary else 'mean error'} {words.estimate(level)}"
    faults = calibration_faults(results, key)
    verdict = f"Predictions are {words.series(faults)}" if faults else "No clear miscalibration"
    if predicts_a_constant(results, key["model"]) or not known(slope["estimate"]):
        return f"{verdict}: {average}. The slope is undefined for these predictions."
    return f"{verdict}: slope {words.estimate(slope)}, where 1 is ideal; {average}."


def overview(results: Results) -> Grid:
    first, second = ("auc", "brier") if results.binary else ("rmse", "r2")
    rows = []
    for model in results.specs:
        key = results.honest(model)
        main = results.headline_measure(key)
        rows.append(
            [
                model + " (existing)" * results.specs[model].existing,
                words.estimate(main) + " *" * (main["metric"] == "auc_fold_mean"),
                words.number(
                    results.value(key_of(model, "apparent"), first), 3, 3 if results.binary else 99
                ),
                *(words.estimate(results.measure(key, m)) for m in (second, "calibration_slope")),
            ]
        )
    name = words.METRICS[first]
    return Grid(
        "Held-out performance of each model, with 95% intervals",
        ["Model", name, f"Naive {name}", words.METRICS[second], "Calibration slope"],
        rows if len(rows) > 1 else [],
        note="* Mean of the folds." * any(row[1].endswith("*") for row in rows),
        marked=frozenset([list(results.specs).index(results.best)]),
        most=len(rows),
    )


def headline(results: Results, report: Path) -> str:
    """What the terminal shows at the end of a run."""
    lines = [f"{results.target}: {sample_words(results, results.size())}"]
    for key in results.held_out_keys:
        main, slope = results.headline_measure(key), results.measure(key, "calibration_slope")
        lines.append(
            f"  {key['model']}, {design_name(key).lower()}: {words.METRICS[main['metric']]} "
            f"{words.estimate(main)}, calibration slope {words.estimate(slope)}"
        )
    lines += [f"  ! {finding.text}" for finding in findings(results)]
    return "\n".join([*lines, f"Report: {report}", ""])
