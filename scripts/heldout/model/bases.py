"""Learn knots, centres and scales from training rows, and write each column as plain arithmetic.

Once learnt, a spline or a polynomial is an expression like any other. The same expression makes
the design matrix, the model file, the printed equation and the report's calculator.
"""

from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.expression import Node, call, number
from heldout.formula import basis_size, given_knots

Learnt = tuple[list[Node], dict[str, Any]]
_TIED_SHARE = 0.05


def _less(x: Node, value: float) -> Node:
    return call("+", x, call("neg", number(value)) if value >= 0 else number(-value))


def _combination(weights: Any, parts: list[Node | None]) -> Node:
    """A weighted sum, in which None is the constant."""
    terms = []
    for weight, part in zip(weights, parts, strict=True):
        size = number(abs(weight))
        term = size if part is None else part if abs(weight) == 1 else call("*", size, part)
        if weight:
            terms.append(term if weight > 0 else call("neg", term))
    return call("+", *terms)


def _cubes(x: Node, knots: Floats) -> list[Node | None]:
    return [call("^", call("pmax", _less(x, knot), number(0)), number(3)) for knot in knots]


def _restriction(knots: Floats) -> Floats:
    """Weights on the truncated cubes, a row for each sum that is linear past the last knot."""
    inner, (before, last) = knots[:-2], knots[-2:]
    gap = last - before
    return np.column_stack([np.eye(len(inner)), (inner - last) / gap, (before - inner) / gap])


def scaling(function: str, x: Node, values: Floats) -> tuple[Node, dict[str, Any]]:
    centre = float(values.mean())
    if function == "center":
        return _less(x, centre), {"centre": centre}
    scale = float(values.std(ddof=1)) or 1.0
    return call("/", _less(x, centre), number(scale)), {"centre": centre, "scale": scale}


def poly(factor: Node, x: Node, values: Floats) -> Learnt:
    """R's orthogonal polynomials, each as a product over its roots, which is stable."""
    degree = min(basis_size(factor), len(np.unique(values)) - 1)
    before, current = np.zeros(len(values)), np.full(len(values), len(values) ** -0.5)
    centres, norms, columns = [], [0.0], []
    for k in range(1, degree + 1):
        centres.append(values @ current**2)
        following = (values - centres[-1]) * current - norms[-1] * before
        norms.append(float(np.linalg.norm(following)))
        before, current = current, following / norms[-1]
        roots = np.linalg.eigvalsh(np.diag(centres) + np.diag(norms[1:k], -1))
        size = number(len(values) ** -0.5 / np.prod(norms[1:]))
        columns.append(call("*", size, *(_less(x, root) for root in roots)))
    return columns, {}


def harrell_knots(values: Floats, count: int) -> Floats:
    """The default knots of R's rms: fixed quantiles, moved inwards for ties and small samples."""
    ordered = np.sort(values)
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) - 2 <= count:
        return distinct[1:-1]
    outer = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    tied = counts >= _TIED_SHARE * len(ordered)
    low = [distinct[1]] if tied[0] and not tied[1:-1].any() else []
    high = [distinct[-2]] if tied[-1] and not tied[1:-1].any() else []
    ordered = ordered[(ordered > min(low, default=-np.inf)) & (ordered < max(high, default=np.inf))]
    count -= len(low) + len(high)
    knots = np.quantile(ordered, np.linspace(outer if count > 2 else 0.5, 1 - outer, count))
    if len(np.unique(knots)) < min(count, 3):
        knots = np.quantile(ordered, np.linspace(outer, 1 - outer, 2 * count))
    if count > 1 and 5 <= len(ordered) < 100:
        knots[0] = knots[0] if low else ordered[4]
        knots[count - 1] = knots[count - 1] if high else ordered[-5]
    return np.unique([*low, *knots, *high])


def rcs(factor: Node, x: Node, values: Floats) -> Learnt:
    """A restricted cubic spline in Harrell's (2015, section 2.4.5) basis and scale."""
    knots = np.array(given_knots(factor) or harrell_knots(values, basis_size(factor)))
    if len(knots) < 3:
        return [x], {}
    span = number((knots[-1] - knots[0]) ** 2)
    cubes = _cubes(x, knots)
    curved = [call("/", _combination(row, cubes), span) for row in _restriction(knots)]
    return [x, *curved], {"knots": knots.tolist()}


def ns(factor: Node, x: Node, values: Floats) -> Learnt:
    """A natural spline in the basis of R's ns(), rewritten in truncated cubes."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, basis_size(factor) + 1)))
    if len(knots) < 2:
        return [x], {}
    cubes, linear = _b_splines(knots)
    # The second derivative is zero at both ends. R leaves out the first B-spline.
    ends = np.array([2 * linear[1:, 2], 2 * linear[1:, 2] + 6 * cubes[1:] @ (knots[-1] - knots)])
    ends[0, 2:] = ends[1, :-3] = 0  # exactly, as rounding there would turn the basis
    rotation = np.linalg.qr(ends.T, mode="complete")[0][:, 2:].T
    weights = rotation @ cubes[1:]
    weights[:, -1] = -weights[:, :-1].sum(axis=1)  # so that it stays linear beyond the last knot
    parts = [_less(x, knots[0]), *_cubes(x, knots)]
    slopes = rotation @ linear[1:, 1]
    columns = [_combination([s, *w], parts) for s, w in zip(slopes, weights, strict=True)]
    return columns, {"knots": knots.tolist()}


def _b_splines(knots: Floats) -> tuple[Floats, Floats]:
    """Cubic B-splines as weights on the truncated cubes, and on 1, u and u², u = x - knots[0]."""
    from scipy.interpolate import BSpline

    padded = np.concatenate([[knots[0]] * 3, knots, [knots[-1]] * 3])
    splines = BSpline(padded, np.eye(len(knots) + 2), 3)
    third = splines((knots[:-1] + knots[1:]) / 2, nu=3) / 6
    cubes = np.diff(third, axis=0, prepend=0, append=0).T
    at_start = [splines(knots[0], nu=order) / max(order, 1) for order in range(3)]
    return cubes, np.array(at_start).T


LEARNERS = {"poly": poly, "rcs": rcs, "ns": ns}
