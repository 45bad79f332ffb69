"""Learn knots, centres and scales from training rows, and write each column as plain arithmetic.

Once learnt, a spline or a polynomial is an expression like any other. The same expression makes
the design matrix, the model file, the printed equation and the report's calculator.
"""

from itertools import compress
from typing import Any

import numpy as np

from heldout.arrays import Floats, quantiles_of_sorted
from heldout.formula.syntax import Node, call, number
from heldout.formula.terms import basis_size, given_knots
from heldout.solvers.families import GAUSSIAN
from heldout.solvers.standardise import estimable, standardise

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
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(starts) - 2 <= count:
        return ordered[starts[1:-1]]
    outer = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    tied = np.diff(starts, append=len(ordered)) >= _TIED_SHARE * len(ordered)
    low = [ordered[starts[1]]] if tied[0] and not tied[1:-1].any() else []
    high = [ordered[starts[-2]]] if tied[-1] and not tied[1:-1].any() else []
    ordered = ordered[starts[2] if low else 0 : starts[-2] if high else None]
    count -= len(low) + len(high)
    knots = quantiles_of_sorted(ordered, np.linspace(outer if count > 2 else 0.5, 1 - outer, count))
    if len(np.unique(knots)) < min(count, 3):
        knots = quantiles_of_sorted(ordered, np.linspace(outer, 1 - outer, 2 * count))
    if count > 1 and 5 <= len(ordered) < 100:
        knots[0] = knots[0] if low else ordered[4]
        knots[count - 1] = knots[count - 1] if high else ordered[-5]
    return np.unique([*low, *knots, *high])


def _twins_joined(knots: Floats) -> Floats:
    """Two quantiles within one tie can differ by rounding. They are the same knot."""
    joined = np.array(knots, float)
    for i in range(1, len(joined)):
        if joined[i] - joined[i - 1] < 1e-9 * (joined[-1] - joined[0]):
            joined[i] = joined[i - 1]
    return joined


def rcs(factor: Node, x: Node, values: Floats) -> Learnt:
    """A restricted cubic spline in Harrell's (2015, section 2.4.5) basis and scale."""
    knots = np.array(given_knots(factor) or harrell_knots(values, basis_size(factor)))
    knots = np.unique(_twins_joined(knots))
    if len(knots) < 3:
        return [x], {}
    span = number((knots[-1] - knots[0]) ** 2)
    cubes = _cubes(x, knots)
    curved = [call("/", _combination(row, cubes), span) for row in _restriction(knots)]
    return [x, *curved], {"knots": knots.tolist()}


def _ns_knots(values: Floats, df: int) -> Floats:
    """As in R, an inner knot on a boundary moves in by an eighth of the way to the next."""
    knots = _twins_joined(np.quantile(values, np.linspace(0, 1, df + 1)))
    inner = knots[1:-1]
    if (inner == knots[0]).all() or (inner == knots[-1]).all():
        return np.unique(knots)
    if (low := inner == knots[0]).any():
        inner[low] += (inner[~low].min() - knots[0]) / 8
    if (high := inner == knots[-1]).any():
        inner[high] -= (knots[-1] - inner[~high].max()) / 8
    # Three copies of a knot leave the curve just continuous there, so more would break it.
    distinct, copies = np.unique(knots, return_counts=True)
    return np.repeat(distinct, np.minimum(copies, 3))


def ns(factor: Node, x: Node, values: Floats) -> Learnt:
    """A natural spline in the basis of R's ns(), rewritten in truncated powers."""
    from scipy.interpolate import BSpline

    knots = _ns_knots(values, basis_size(factor))
    if len(knots) < 2:
        return [x], {}
    padded = np.concatenate([[knots[0]] * 3, knots, [knots[-1]] * 3])
    # R leaves out the first B-spline, and holds the second derivative at zero at both ends.
    b_splines = np.eye(len(knots) + 2)[:, 1:]
    ends = BSpline(padded, b_splines, 3)(knots[[0, -1]], nu=2)
    rotation = np.linalg.qr(ends.T, mode="complete")[0][:, 2:]
    splines = BSpline(padded, b_splines @ rotation, 3)

    # At a knot of k copies, the highest k derivatives jump. Each jump is a truncated power.
    distinct, copies = np.unique(knots, return_counts=True)
    third = splines((distinct[:-1] + distinct[1:]) / 2, nu=3) / 6
    parts = [_less(x, knots[0]), *_cubes(x, distinct)]
    weights = [splines(knots[0], nu=1), *np.diff(third, axis=0, prepend=0, append=0)]
    for knot, count in zip(distinct, copies, strict=True):
        for order in range(4 - count, 3):
            jump = splines(knot, nu=order) - splines(np.nextafter(knot, -np.inf), nu=order)
            parts.append(call("^", call("pmax", _less(x, knot), number(0)), number(order)))
            weights.append(jump / order)
    columns = [_combination(own, parts) for own in np.transpose(weights)]
    # Where ties leave too few values between the knots, R gives the spare columns no coefficient.
    if not np.array_equal(distinct, np.quantile(values, np.linspace(0, 1, len(knots)))):
        at = np.unique(values)
        kept = estimable(standardise(splines(at).T, at, np.ones(len(at)), GAUSSIAN)).kept
        columns = list(compress(columns, kept[1:]))
    return columns, {"knots": knots.tolist()}


LEARNERS = {"poly": poly, "rcs": rcs, "ns": ns}
