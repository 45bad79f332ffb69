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
from heldout.config.spec import NO_RULE
from heldout.data.codes import suspected_codes
from heldout.data.repeats import Repeats, is_named_like_id
from heldout.data.variables import Variables
from heldout.errors import UserError, listing
from heldout.formula.syntax import name as column_name
from heldout.formula.syntax import show
from heldout.outcomes.outcome import MOST_CODES
from heldout.read.codes import is_no_value, means_missing
from heldout.table import Column
from heldout.words import exact

RESTATES = "it is the outcome in other codes or units"
_TIME_NAME = re.compile(
    r"^(t|days?|weeks?|months?|years|[a-z]{0,2}times?)$|^time(?!s)|[\W_]time$|fu[\W_]?(time|days|months|y)"
    r"|follow|lenfol|^surv|(days|months|years)[\W_]?(to|until)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Answer:
    condition: str
    # The section of the config that the line goes in.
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
            lines += [f"   If {answer.condition}, under {answer.section}:", f"       {answer.line}"]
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


def _for_column(condition: str, name: str, setting: str) -> Answer:
    return Answer(condition, "data.columns", f"{quoted(name)}: {{{setting}}}")


def missing_codes(
    variables: Variables, name: str, rows: Ints, of_outcome: bool = False
) -> list[str]:
    """The cells of a file's column that may mean missing, unless the config has settled it."""
    rule, column = variables.reading.columns.get(name, NO_RULE), variables.in_file(name).take(rows)
    if rule.missing is not None or variables.reading.missing_codes == []:
        return []
    if column.levels is None:
        codes = suspected_codes(column.values)
        # Among hundreds of columns, some have a stray value or two that looks like a code.
        if codes and len(variables.raw.columns) > 100 and np.isin(column.values, codes).sum() < 3:
            codes = [code for code in codes if abs(code) >= 99 and abs(code) % 10 == 9]
        if of_outcome and len(values := column.present()) <= MOST_CODES:
            odd = (values < 0) | (values > 6)
            if set(values[~odd]) in ({0, 1}, {1, 2}):
                codes = values[odd].tolist()
        return list(map(exact, codes))
    # "Unknown" is an answer that a predictor can have, but an outcome can't.
    suspect = means_missing if of_outcome else is_no_value
    levels = map(column.text, column.present())
    return [level for level in levels if suspect(level) and level not in rule.labels.values()]


def about_missing_codes(variables: Variables, name: str, rows: Ints, codes: list[str]) -> Doubt:
    column = variables.in_file(name).take(rows)
    values = column.present()
    coded = np.array([column.text(value) in codes for value in values])
    count, rest = np.isin(column.values, values[coded]).sum(), values[~coded]
    evidence = f"Column '{name}' is {' or '.join(codes)} in {count:,} row(s)"
    if column.levels is None:
        evidence += f", and otherwise runs from {rest[0]:g} to {rest[-1]:g}"
    return Doubt(
        f"{evidence}.",
        (
            _for_column("that means missing", name, f"missing: [{', '.join(map(quoted, codes))}]"),
            _for_column("it is a real value", name, "missing: []"),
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
            _for_column("they are codes", name, "type: categorical"),
            _for_column("they are numbers", name, "type: numeric"),
        ),
    )


def outcome_codes(column: Column, ignored: Sequence[str] = ()) -> list[str]:
    """The values of a numeric outcome, if they are so few that they may stand for states."""
    values = [value for value in column.present()[:20] if column.text(value) not in ignored]
    few = 2 < len(values) <= min(MOST_CODES, len(column.values) / 3)
    counts = [(column.values == value).sum() for value in values]
    if len(values) == MOST_CODES and counts[1:] == sorted(counts[1:], reverse=True):
        return []  # it trails away as a count does
    whole = column.levels is None and all(value in range(-1, 10) for value in values)
    return list(map(exact, values)) if few and whole and values[0] <= 1 else []


def about_outcome_codes(name: str, codes: list[str]) -> Doubt:
    return Doubt(
        f"The outcome '{name}' has only the values {listing(codes)}.",
        (
            Answer("one is the event, and the others are not", "data", f"event: {codes[-1]}"),
            _for_column("it is an amount, for a linear model", name, "type: numeric"),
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
    if is_named_like_id(name):
        return True
    is_year = values[0] > 1500 and values[-1] < 2200
    # Measurements that lay this close together would often have hit the same number.
    no_ties = len(values) == n and n * n / (2 * np.ptp(values)) > 8 and not is_year
    return bool(
        no_ties or (values[0] >= 1e6 and values[-1] < 2 * values[0] and len(values) > n / 10)
    )


def is_follow_up(name: str, column: Column, y: Floats) -> bool:
    """Whether it is the time until a binary outcome, which nobody knows in advance."""
    seen = ~np.isnan(column.values + y)
    time, y, is_named = column.values[seen], y[seen], bool(_TIME_NAME.search(name))
    if column.levels is not None or len(time) < 10 or time.min() < 0:
        return False
    at_end = time == time.max()
    if not (is_named or at_end.sum() > 1) or len(np.unique(y)) != 2 or len(np.unique(time)) < 10:
        return False
    shorter, longer = sorted((y == y.min(), y == y.max()), key=lambda own: np.median(time[own]))
    # Where follow-up has a fixed end, most of those without the event reach it, and few others.
    runs_out = at_end[longer].mean() > 0.5 and at_end[shorter].mean() < 0.05
    # On a scale, the others pile up at the opposite end. Events are spread over time.
    return is_named or bool(runs_out and (time[shorter] == time.min()).mean() < 0.5)


def restates_outcome(column: Column, outcome: Floats) -> bool:
    """Whether it is the outcome in other codes or units, beyond any chance."""
    seen = ~np.isnan(column.values + outcome)
    x, y = column.values[seen], outcome[seen]
    if len(x) < 20 or (x[y == y[0]] != x[0]).any() or (share := (x == x[0]).mean()) == 1:
        return False
    if (y == y[0]).sum() > 1 and len(codes := np.unique(y)) <= 2 * MOST_CODES:
        log_chance = len(x) * (share * np.log(share) + (1 - share) * np.log1p(-share))
        return log_chance < -20 and all(len(np.unique(x[y == code])) == 1 for code in codes)
    with np.errstate(all="ignore"):  # cleaning refuses infinite values later
        x, y = x - x.mean(), y - y.mean()
        return column.levels is None and bool((x @ y) ** 2 > 0.9999 * (x @ x) * (y @ y))


def about_dot(name: str, why: str, kind: str) -> Doubt:
    return Doubt(
        f"`.` takes in column '{name}', but {why}.",
        (
            Answer(
                "it is no predictor",
                "the model",
                f"formula: {quoted(f'. - {show(column_name(name))}')}",
            ),
            _for_column("it is one", name, f"type: {kind}"),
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
