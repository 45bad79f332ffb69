"""Where the data cast doubt on what the config assumes. Each doubt has a line for either answer."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from heldout.arrays import Floats, Ints
from heldout.config.spec import ColumnRule
from heldout.data.codes import is_plain_code, placeholder_dates, suspected_codes
from heldout.data.repeats import Repeats, is_named_like_id
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.errors import UserError, listing
from heldout.formula.syntax import Node, show
from heldout.formula.syntax import name as column_name
from heldout.outcomes.outcome import MOST_CODES
from heldout.read.codes import levels_without_value, means_missing
from heldout.table import Column
from heldout.words import exact

_NAMED_CONTACT = re.compile(
    r"phone|mobile$|(^|[\W_])(tel|fax|zip|ssn)($|[\W_])|post(al)?[\W_]?code|zipcode", re.IGNORECASE
)


@dataclass(frozen=True)
class Answer:
    condition: str
    # The section of the config that the line goes in. Both are empty if the file must change.
    section: str
    line: str


@dataclass(frozen=True)
class Doubt:
    evidence: str
    answers: tuple[Answer, Answer]


def stop_for(doubts: Sequence[Doubt]) -> None:
    lines = [f"the data leave {len(doubts)} thing(s) in doubt. Add a line to the config for each."]
    for number, doubt in enumerate(doubts, 1):
        lines.append(f"\n{number}. {doubt.evidence}")
        for answer in doubt.answers:
            if answer.line:
                lines.append(f"   If {answer.condition}, under {answer.section}:")
                lines.append(f"       {answer.line}")
            else:
                lines.append(f"   If {answer.condition}.")
    if sum(doubt.answers[1].line.endswith("{missing: []}") for doubt in doubts) > 5:
        lines.append(
            "\nIf no column has a code for missing, `missing_codes: []` under data says so."
        )
    if doubts:
        raise UserError("\n".join(lines))


def quoted(text: str) -> str:
    """As YAML reads it back."""
    plain = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?|[A-Za-z_]\w*", text)
    return (
        text
        if plain and str(yaml.safe_load(text)) == text
        else json.dumps(text, ensure_ascii=not text.isprintable())
    )


def for_column(condition: str, name: str, setting: str) -> Answer:
    """Return the answer that gives a column a setting."""
    return Answer(condition, "data.columns", f"{quoted(name)}: {{{setting}}}")


def derived_as(condition: str, name: str, rule: Node) -> Answer:
    """Return the answer that derives a variable. It replaces any column of the same name."""
    return Answer(condition, "data.derive", f"{quoted(name)}: {quoted(show(rule))}")


def missing_codes(
    variables: Variables, name: str, rows: Ints, rule: ColumnRule, of_outcome: bool = False
) -> list[str]:
    """Return the cells of a file's column that may mean missing, unless the config has settled it.

    `rule` is what the config says about the column. A list of codes settles the matter, except for
    another code as plain as -96 or 2999-01-01: only the column's `type` says that this one is real.
    """
    if rule.missing == [] or (rule.missing and rule.type) or variables.reading.missing_codes == []:
        return []
    column = variables.in_file(name).take(rows)
    if column.levels is None:
        codes = suspected_codes(column.values)
        # Among hundreds of columns, some have a stray value or two that looks like a code.
        if codes and len(variables.raw.columns) > 100 and np.isin(column.values, codes).sum() < 3:
            codes = [code for code in codes if abs(code) >= 99 and abs(code) % 10 == 9]
        if of_outcome and len(values := column.present()) <= MOST_CODES:
            odd = (values < 0) | (values > 6)
            if set(values[~odd]) in ({0, 1}, {1, 2}):
                codes = values[odd].tolist()
        return [exact(code) for code in codes if not rule.missing or is_plain_code(code)]
    if are_dates(column.levels):
        return placeholder_dates(column)
    levels = list(map(column.text, column.present()))
    suspects = levels_without_value(levels)
    if of_outcome:  # "Unknown" is an answer that a predictor can have, but an outcome can't.
        suspects = [level for level in levels if level in suspects or means_missing(level)]
    labelled = variables.rule(name).labels.values()
    suspects = [level for level in suspects if level not in labelled]
    return [level for level in suspects if not rule.missing or level.startswith(("[", "'"))]


def about_missing_codes(
    variables: Variables, name: str, rows: Ints, rule: ColumnRule, codes: list[str]
) -> Doubt:
    """Return the doubt about these cells. Its lines keep the codes that `rule` already declares."""
    column = variables.in_file(name).take(rows)
    values = column.present()
    coded = np.array([column.text(value) in codes for value in values])
    count, rest = np.isin(column.values, values[coded]).sum(), values[~coded]
    evidence = f"Column '{name}' is {' or '.join(codes)} in {count:,} row(s)"
    if column.levels is None:
        evidence += f", and otherwise runs from {rest[0]:g} to {rest[-1]:g}"
    declared = rule.missing or []
    is_real = missing_setting(declared)
    if declared:
        is_real += f", type: {'categorical' if column.levels else 'numeric'}"
    return Doubt(
        f"{evidence}.",
        (
            for_column("that means missing", name, missing_setting([*declared, *codes])),
            for_column("it is a real value", name, is_real),
        ),
    )


def missing_setting(codes: Sequence[str]) -> str:
    """Return the setting that declares these cells missing."""
    return f"missing: [{', '.join(map(quoted, codes))}]"


def about_words(name: str, words: list[str]) -> Doubt:
    """Return the doubt about words among the numbers of a column."""
    return Doubt(
        f"Column '{name}' has {listing(words)} among its numbers.",
        (
            for_column("that means missing", name, missing_setting(words)),
            for_column("every value is a level", name, "type: categorical"),
        ),
    )


def padded_code(variables: Variables, name: str) -> str:
    """A cell such as 0389 in a column that would be read as numbers, if there is one."""
    raw, rule = variables.raw.columns[name], variables.rule(name)
    if rule.type or pa.types.is_floating(raw.cells.type):
        return ""
    if variables.in_file(name).levels is not None or (raw.block and not raw.block.once(_padded)):
        return ""
    return _padded(raw.cells)


def _padded(cells: Any) -> str:
    padded = cells.filter(pc.match_substring_regex(cells, r"^ *0\d\d"))
    return padded[0].as_py().strip() if len(padded) else ""


def about_padded_code(name: str, cell: str) -> Doubt:
    return Doubt(
        f"Column '{name}' has cells such as {cell}, whose leading zero a number would not have.",
        (
            for_column("they are codes", name, "type: categorical"),
            for_column("they are numbers", name, "type: numeric"),
        ),
    )


def identifies_rows(name: str, column: Column) -> bool:
    """Whether a column names rows or small groups of them, as a record or a phone number does."""
    if (column.values > np.floor(column.values)).any():
        return False
    values, n = column.present(), int((~np.isnan(column.values)).sum())
    if len(values) <= 10:
        return False
    if column.levels is not None:
        stems = {re.sub(r"\d{3,}$", "", level) for level in column.levels}
        return len(values) > max(20, n / 5) or len(stems) == 1 or bool(is_named_like_id(name))
    if np.isinf(values).any() or values[0] < 0:
        return False
    if is_named_like_id(name) or (_NAMED_CONTACT.search(name) and values[-1] >= 1000):
        return True
    if _are_serial_numbers(values) and len(values) > n / 10:
        return True
    is_year = values[0] > 1500 and values[-1] < 2200
    # Measurements that lay this close together would often have hit the same number.
    no_ties = len(values) == n and n * n / (2 * np.ptp(values)) > 8 and not is_year
    return bool(
        no_ties or (values[0] >= 1e6 and values[-1] < 2 * values[0] and len(values) > n / 10)
    )


def _are_serial_numbers(values: Floats) -> bool:
    """Return whether these distinct whole numbers have more exact digits than a measurement has."""
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95])
    if median < 1e5 or (values % 10 == 0).mean() > 0.5:
        return False
    same_length = np.floor(np.log10(max(low, 1))) == np.floor(np.log10(high))
    # Amounts trail away at the top, and numbers that are handed out are spread evenly.
    unevenness = np.abs(
        (values - values[0]) / np.ptp(values) - np.linspace(0, 1, len(values))
    ).max()
    return bool(
        median >= 1e9
        or (same_length and median >= 1e7)
        or (len(values) >= 100 and unevenness < 0.12)
    )


def about_named_predictor(name: str, why: str, kind: str) -> Doubt:
    """Return the doubt about a predictor that a formula names, but that gives the outcome away."""
    return Doubt(
        f"A model uses column '{name}', but {why}.",
        (
            Answer(
                "it is not known at the moment of prediction, take it out of the formula", "", ""
            ),
            for_column("it is known by then", name, f"type: {kind}"),
        ),
    )


def about_dot(name: str, why: str, kind: str) -> Doubt:
    return Doubt(
        f"`.` takes in column '{name}', but {why}.",
        (
            Answer(
                "it is no predictor",
                "the model",
                f"formula: {quoted(f'. - {show(column_name(name))}')}",
            ),
            for_column("it is one", name, f"type: {kind}"),
        ),
    )


def about_repeats(found: Repeats) -> Doubt:
    alike = found.likeness.certain or found.likeness.likely
    return Doubt(
        f"Column '{found.column}' has {found.groups:,} different values in {found.rows:,} rows, "
        f"and rows that share one agree in {listing(alike, 4)} beyond chance.",
        (
            Answer(
                "such rows are one patient, to be kept in one fold",
                "data",
                f"id: {quoted(found.column)}",
            ),
            Answer("every row is a different patient", "data", "id: null"),
        ),
    )


def about_shared_ids(cohort: str, evidence: str) -> Doubt:
    section = f"external.{cohort}"
    return Doubt(
        evidence,
        (
            Answer("they are different patients", section, "shared_ids: coincidence"),
            Answer("they are the same, and to be left out", section, "shared_ids: same_patient"),
        ),
    )
