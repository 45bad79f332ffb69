"""Findings about the models: skill, calibration, overfitting and what resamples met."""

from collections.abc import Iterator

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.measures import MEASURES
from heldout.report import verdicts
from heldout.report.findings.finding import Finding, in_cohort
from heldout.report.lookups import key_of
from heldout.report.results import POOLING_GAP, Results
from heldout.tables import split_by
from heldout.validate.resamples import mishaps

_OPTIMISM = 0.05


def _listed(results: Results, keys: list[Key], metric: str) -> str:
    """These models and cohorts, each with its value of a measure."""
    label = MEASURES[metric].in_prose
    figures = (words.number(results.headline(key, metric).estimate, 2) for key in keys)
    names = (f"“{key.model}”{in_cohort(key.cohort or MAIN)}" for key in keys)
    return words.series([f"{n} ({label} {f})" for n, f in zip(names, figures, strict=True)], 4)


def no_skill(results: Results) -> Iterator[Finding]:
    skill = MEASURES[results.outcome.roles.skill]
    if empty := [model for model in results.specs if verdicts.predicts_a_constant(results, model)]:
        yield Finding(
            f"Everyone gets the same prediction from {words.quoted(empty)}.",
            "no predictor in the final model",
        )
    backwards = [
        key
        for key in results.held_out_keys
        if skill.chance and results.headline(key, skill.name).upper < skill.chance
        if key.design == "external" or results.specs[key.model].score
    ]
    if backwards:
        yield Finding(
            f"Patients are ranked the wrong way round by {_listed(results, backwards, skill.name)}."
            " Check which outcome it predicts, and how its predictors are coded.",
            f"the interval of the {skill.label} lies below {skill.chance}",
        )
    # A miscalibrated model can have no R² to speak of, and still rank patients well.
    weak = [
        key
        for key in results.held_out_keys
        if results.headline(key, skill.name).lower <= (skill.chance or 0) and key.model not in empty
        if key not in backwards
        if not (skill.chance == 0 and results.measure(key, "calibration_slope").lower > 0)
    ]
    if weak:
        yield Finding(
            f"There is no clear sign of any predictive value for "
            f"{_listed(results, weak, skill.name)}.",
            f"the interval of the held-out {skill.label} reaches {skill.chance}",
        )
    if perfect := [key for key in results.held_out_keys if results.value(key, skill.name) > 0.99]:
        yield Finding(
            f"Prediction is almost perfect for {_listed(results, perfect, skill.name)}. Check that "
            "no predictor gives the outcome away.",
            f"held-out {skill.label} above 0.99",
        )


def calibration(results: Results) -> Iterator[Finding]:
    """One finding for each fault and design, however many models share it."""
    off = results.leading("verdicts", verdict="off")
    # An existing model predicts the same by centre as in the main data.
    repeated = (off.design == "centre") & ~off.model.isin(results.developed)
    # The bootstrap mostly says again what cross-validation did.
    repeated |= (off.design == "bootstrap") & off.duplicated(["model", "cohort", "direction"])
    off = off[off.model.isin(results.specs) & ~repeated]
    for own in split_by(off, ["design", "cohort", "direction"]).values():
        rows = sorted(own.itertuples(), key=lambda row: results.in_order.index(row.model))
        key = key_of(rows[0])
        models = words.series(
            [f"“{r.model}”, with {verdicts.figure(results, r)}" for r in rows], 3, "; "
        )
        yield Finding(
            f"In {results.test_name(key)}, predictions are {rows[0].direction} for {models}.",
            verdicts.RULE,
            key if len(rows) == 1 else None,
        )


def parts(results: Results) -> Iterator[Finding]:
    """A fault that the whole has too has a finding of its own."""
    off = results.leading("part_verdicts", verdict="off")
    for own in split_by(off, ["model", "design", "cohort"]).values():
        key = key_of(next(own.itertuples()))
        shared = set(results.leading("verdicts", key).direction)
        found = [
            f"{row.direction} where {results.in_prose(row.variable)} is "
            f"{results.names.value(row.variable, row.level)}, with {verdicts.figure(results, row)}"
            for row in own.itertuples()
            if row.direction not in shared
        ]
        if found:
            yield Finding(
                f"Predictions of “{key.model}”{in_cohort(key.cohort or MAIN)} are "
                f"{words.series(found, 3, '; ')}.",
                verdicts.RULE,
                key,
            )


def overfitting(results: Results) -> Iterator[Finding]:
    gaps = [
        f"“{model}” (by {words.number(gap, 2, 2)})"
        for model in sorted(results.developed, key=results.in_order.index)
        if (gap := results.optimism(model)) > _OPTIMISM
    ]
    if gaps:
        yield Finding(
            f"The apparent {MEASURES[results.outcome.roles.skill].label} flatters "
            f"{words.series(gaps, 4)}. Quote the cross-validated one.",
            f"apparent minus cross-validated over {_OPTIMISM}",
        )
    if wide := [model for model in results.developed if results.bootstrap_doubtful(model)]:
        yield Finding(
            f"The bootstrap is unreliable for {words.quoted(wide)}, and as a rule corrects too "
            "little. Trust cross-validation.",
            "a corrected slope under 0.75; or fewer than three events a parameter, or six "
            "patients if the outcome is continuous",
        )


def pooling(results: Results) -> Iterator[Finding]:
    bias = (
        "Pooling ranks patients from different folds against each other, which biases the AUC of a "
        "weak or heavily shrunk model downwards."
    )
    gaps = {model: results.pooling_gap(Key(model, "cv")) for model in results.developed}
    higher = "The pooled AUC gains from differences between folds."
    for sign, reason in ((1, bias), (-1, higher)):
        if models := [model for model, gap in gaps.items() if sign * gap > POOLING_GAP]:
            yield Finding(
                f"For {words.quoted(models)} the AUC here, which is the mean of the folds, "
                f"differs from the pooled one in the tables. {reason}",
                f"the pooled AUC and the fold mean differ by over {POOLING_GAP}",
            )
    within = MEASURES[results.outcome.roles.lead].within_folds
    if gaps and within and not words.known(results.value(Key(results.best, "cv"), within)):
        yield Finding(f"Only the pooled AUC exists. {bias}", "no fold has both outcomes")


def resamples(results: Results) -> Iterator[Finding]:
    penalty = results.outcome.words.stand_in
    remedies = {
        "separated": ("Separation arose", f"There, {penalty} stood in for maximum likelihood."),
        "absent_level": ("A level or column was absent", "It was given no effect there."),
        "unconverged": ("The fit did not converge", "Its last step, or a penalised fit, stood in."),
    }
    for event, (what, remedy) in remedies.items():
        met = [
            f"{getattr(row, event)} of {row.resamples} resamples of "
            f"{results.model_words(row.model)} "
            f"({results.design_words(key_of(row))}"
            + (
                ", for the competing events alone)"
                if getattr(row, "irregular_for_event", 1) == 0
                else ")"
            )
            for row in results.leading("resamples").itertuples()
            if getattr(row, event)
        ]
        met += [
            f"the final fit of {results.model_words(u.key.model)}"
            for u in results.updates
            if mishaps(u.notes)[event]
        ]
        if met:
            yield Finding(
                f"{what} in {words.series(met, 4)}. {remedy} Every held-out row was still scored.",
                "any such resample",
            )
