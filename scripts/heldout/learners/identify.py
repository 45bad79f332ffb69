"""Name the cause when an unpenalised model has no estimates: redundant columns or separation."""

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.errors import UserError, listing
from heldout.formula.design import Design
from heldout.solvers.newton import Failure, newton
from heldout.solvers.standardise import Standardised, estimable


def refuse_redundancy(data: Standardised, design: Design) -> None:
    rows, size = len(data.y), len(data.z)
    if size >= rows:
        raise UserError(
            f"it has {size:,} coefficients for {rows:,} rows. Use fewer terms, or "
            "`penalty: ridge`, `lasso` or `elastic_net`."
        )
    kept = estimable(data).kept
    if kept.all():
        return
    j = int(np.argmin(kept))
    name = design.names[j - 1]
    if not data.z[j].any():
        raise UserError(
            f"'{name}' has the same value in every row, so it has no effect to estimate. "
            "Remove the term, or merge its levels."
        )
    made_of = np.linalg.lstsq(data.z[:j].T, data.z[j])[0][1:]
    partners = [design.names[i] for i in np.flatnonzero(np.abs(made_of) > 1e-6)]
    raise UserError(
        f"'{name}' is redundant: it can be worked out from {listing(partners)}, to seven digits. "
        "Remove one of them or, for high powers, use poly() or center()."
    )


def refuse_extreme_value(data: Standardised, design: Design) -> None:
    """Beside one enormous value, all the others of a column are as good as equal."""
    for name, column, mean, sd in zip(design.names, data.z[1:], data.mean, data.sd, strict=True):
        low, middle, high = np.quantile(column, [0.05, 0.5, 0.95])
        farthest = column[np.argmax(np.abs(column - middle))]
        if 0 < 1e5 * (high - low) < abs(farthest - middle):
            raise UserError(
                f"'{name}' reaches {mean + sd * farthest:.6g}, though nine values in ten lie "
                f"between {mean + sd * low:.3g} and {mean + sd * high:.3g}, and no fit can be "
                "found with it. Correct it, declare it missing, or take logs."
            )


def _without_events(data: Standardised, design: Design, terms: list[str], events: Flags) -> str:
    empty = [
        name
        for name, term, column in zip(design.names, design.terms, data.z[1:], strict=True)
        if term in terms and len(np.unique(column)) == 2 and not events[column > column.min()].any()
    ]
    return f" (there is no event in {listing(empty)})" if empty else ""


def refuse_separation(data: Standardised, design: Design, events: Flags, remedy: str) -> None:
    """Name the terms that separate on their own, or else a smallest set that does together."""

    def separates(z: Floats) -> bool:
        start = data.family.null_start(len(z), data.y, data.weights)
        return newton(z, data.y, data.weights, data.family, start) is Failure.SEPARATED

    def columns(terms: list[str]) -> Floats:
        return data.z[np.append(True, np.isin(design.terms, terms))]

    terms = list(dict.fromkeys(design.terms))
    culprits = [term for term in terms if separates(columns([term]))]
    if not culprits:
        culprits = terms
        for term in reversed(terms if len(terms) <= 100 else []):
            fewer = [other for other in culprits if other != term]
            culprits = fewer if separates(columns(fewer)) else culprits
    raise UserError(
        f"separation: the outcome is predicted perfectly, for some patients or all, by "
        f"{listing(culprits)}{_without_events(data, design, culprits, events)}, so the estimates "
        f"would be infinite. Use `penalty: {remedy}`, or merge levels, or remove the term if it "
        "gives the outcome away."
    )


def refuse_unconverged() -> None:
    raise UserError(
        "the fit did not converge. Use fewer terms, a stronger penalty, or logs of predictors "
        "with extreme values."
    )
