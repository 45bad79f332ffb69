"""Methods, worded from what ran; provenance; and where each TRIPOD+AI item is answered."""

from pathlib import Path

import numpy as np
import yaml

from heldout import words
from heldout.config.models import IMPUTATIONS, RESAMPLE_IMPUTATIONS, Json
from heldout.config.spec import FromDate
from heldout.report.answer import kind_of, sample_words
from heldout.report.blocks import Block, Code, Grid, Heading, Section, Text
from heldout.report.privacy import shown_config
from heldout.report.results import Results


def section(results: Results, sections: list[Section]) -> Section:
    provenance = results.provenance
    paragraphs = (_data(results), _development(results), _validation(results), _measures(results))
    blocks: list[Block] = [Text(" ".join(sentences)) for sentences in paragraphs if sentences]
    files = [[path, sha256] for path, sha256 in provenance["sha256"].items()]
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    config = yaml.safe_dump(
        shown_config(results), sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    blocks += [Heading("Provenance"), Grid("Data files", ["File", "SHA-256"], files, words=2)]
    blocks += [
        Text(f"Software: {versions}. The config, with its defaults filled in:"),
        Code(config),
    ]
    blocks += [Heading("Reporting checklist"), _checklist(results, sections)]
    return Section("methods", "Methods and provenance", blocks)


def _data(results: Results) -> list[str]:
    data = shown_config(results)["data"]
    text = [f"The outcome was {results.target}.", *results.outcome.definition()]
    if data["exclude"]:
        text.append(f"Rows were excluded where {' or '.join(data['exclude'])}.")
    if lost := results.dropped():
        text.append(f"{words.count(lost)} rows with missing values were dropped.")
    text.append(f"The analysis had {sample_words(results)}.")
    if any(np.isnan(results.sample.table[name].values).any() for name in results.about.predictors):
        text += _imputation(data)
    if results.sample.sampling is not None:
        how = (
            f"by {data['weights']}"
            if "weights" in data
            else f"to a prevalence of {words.percent(data['prevalence'])}"
        )
        text.append(
            f"Rows were weighted {how} in every fit and measure, with sandwich standard errors."
        )
    for name in results.cohorts[1:]:
        if (results.samples[name].sampling is None) != (results.sample.sampling is None):
            text.append(
                f"Cohort {name} was "
                f"{'not ' if results.samples[name].sampling is None else ''}weighted."
            )
    for name, rule in data["outliers"].items():
        limit = (
            f"{rule['iqr']:g} interquartile ranges beyond the quartiles"
            if "iqr" in rule
            else f"{rule['z']:g} standard deviations from the mean"
        )
        text.append(f"Training rows with {name} more than {limit} were left out of fitting.")
    return text


def _imputation(data: Json) -> list[str]:
    once = (
        "imputed once, by regression on the model's other predictors and without the outcome; "
        "the regressions were learnt on training rows alone."
    )
    if data["missing"] != "multiple":
        return [f"Missing predictors were {once}"]
    count = data.get("imputations", IMPUTATIONS)
    return [
        f"For fitting, missing predictors were imputed {count} times "
        f"({min(count, RESAMPLE_IMPUTATIONS)} times in each resample) by chained equations with "
        "predictive mean matching, using the outcome, and estimates were pooled by Rubin's rules.",
        f"For prediction and every measure of performance they were {once}",
    ]


def _development(results: Results) -> list[str]:
    text = []
    for name, spec in results.specs.items():
        formula = f" ({words.shortened(spec.definition, 300)})" if spec.definition else ""
        text += [f"Model '{name}' was {kind_of(results, name)}{formula}.", *spec.methods()]
    return text


def _internal_designs(results: Results) -> list[str]:
    analysis, folds, split = results.analysis, results.analysis.folds[0], results.analysis.split
    cv = f"cross-validation over the folds in column {folds}"
    if isinstance(folds, int):
        cv = f"{folds}-fold cross-validation"
        if results.sample.unit_stratum.any() and analysis.draws == "r":
            cv += ", stratified by outcome"
        if analysis.repeats > 1:
            cv += f", repeated {analysis.repeats} times"
    designs = [cv]
    if results.bootstrapped:
        designs.append(
            f"Harrell's optimism correction with {analysis.bootstrap:,} bootstrap replicates"
        )
    if isinstance(split, FromDate):
        designs.append(f"a split in time, validating from {split.column} = {split.start} on")
    elif isinstance(split, float):
        designs.append(f"a random split with {split:.0%} for development")
    elif split:
        designs.append(f"the split in column {split}")
    if analysis.centre:
        designs.append(f"leaving out each {analysis.centre} in turn, summarised by random effects")
    return designs


def _validation(results: Results) -> list[str]:
    analysis, text = results.analysis, []
    if results.developed:
        draws = "R" if analysis.draws == "r" else "Stata"
        text += [
            f"Internal validation used {'; '.join(_internal_designs(results))}.",
            "Every step of development was repeated in each resample.",
            f"The seed was {analysis.seeds[0]}, with the random draws of {draws}.",
        ]
    if results.sample.patient is not None:
        text.append(
            f"Rows with the same {analysis.cleaning.id} stayed together, and intervals "
            "count patients."
        )
    if cohorts := results.cohorts[1:]:
        text.append(f"The final models were applied unchanged to {words.series(cohorts)}.")
    if results.updates:
        text.append("Updated models were cross-validated within their cohort.")
    return text


def _measures(results: Results) -> list[str]:
    developed = bool(results.developed)
    text = [
        *results.outcome.methods(developed, bool(results.bootstrapped)),
        "Calibration was assessed by its intercept and slope, by groups and by a "
        f"{results.outcome.curve_name}.",
    ]
    if len(results.candidates) > 1:
        text.append(
            "The figures for the model with the least held-out error were corrected for that "
            "choice by bootstrapping the held-out predictions (Tsamardinos et al. 2018)."
        )
    return [*text, f"The analysis ran in heldout {results.provenance['versions']['heldout']}."]


def _checklist(results: Results, sections: list[Section]) -> Grid:
    titles = {section.id: section.title for section in sections} | {
        "methods": "Methods and provenance"
    }
    items = yaml.safe_load((Path(__file__).parents[1] / "assets" / "tripod.yaml").read_bytes())
    rows = []
    for item in items:
        needs = item.get("needs")
        answered = item.get("see") in titles and (not needs or len(results.table(needs)))
        place = titles[item["see"]] if answered else "Left for the authors"
        if answered and "rest" in item:
            place += f". For the authors: {item['rest']}"
        rows.append([str(item["item"]), item["asks"], place])
    return Grid(
        "The items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378), paraphrased",
        ["Item", "What to report", "Where"],
        rows,
        note="This is an aid to writing. It does not show that a paper follows the guideline.",
        words=3,
        most=len(rows),
    )
