"""Ridge, lasso and elastic net on glmnet's scale: one fit, or a path with held-out errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.solvers.newton import Failure, newton
from heldout.solvers.path import PathSolver, spreads
from heldout.solvers.screening import screened_solutions
from heldout.solvers.standardise import Standardised

# Bounds on the largest H_jj d_j² of a last step. The path's is a share of the null deviance, and
# is no looser than glmnet's default of 1e-7 of the null loss.
_PATH_TOLERANCE = 0.5e-7
_APPROACH_TOLERANCE = 1e-5
_FINAL_TOLERANCE = 1e-17
# Columns a row, past which most are screened out.
_WIDE = 8
# The number of values of λ on glmnet's path.
USUAL_STEPS = 100


@dataclass(frozen=True)
class Path:
    """λ is in the outcome's units; the coefficients are standardised, with one row a λ."""

    alpha: float
    lambdas: Floats
    columns: Ints
    betas: Floats
    # The held-out mean deviance of each inner fold (a column) at each λ.
    errors: Floats
    # If not, the path ended at a λ that did not.
    converged: bool

    def beta(self, index: int, size: int) -> Floats:
        beta = np.zeros(size)
        beta[self.columns] = self.betas[index]
        return beta


def default_lambdas(data: Standardised, alpha: float, count: int = USUAL_STEPS) -> Floats:
    """Return glmnet's 100 values down from the λ at which every coefficient is 0, or more."""
    lp = data.likelihood.null_lp()
    if data.unpenalised is not None:
        z = data.z[np.append(True, data.unpenalised[1:]) & data.z.any(axis=1)]
        found = newton(z, data.y, data.weights, data.family, lp[0] * np.eye(len(z))[0])
        lp = lp if isinstance(found, Failure) else found @ z
    residual = data.likelihood.at(lp).residual / data.penalty_factor
    gradient = data.z[1:] @ residual / data.weights.sum()
    largest = max(np.abs(gradient).max(initial=0), 1e-12) / max(alpha, 1e-3)
    ratio = 0.01 if data.weights.sum() < len(gradient) else 1e-4
    return largest * data.y_sd * ratio ** (np.arange(count) / (USUAL_STEPS - 1))


def fit_at(
    data: Standardised, alpha: float, lam: float, start: Floats | None = None
) -> tuple[Floats, bool]:
    """The standardised coefficients at one λ, to nearly full precision, and if they converged."""
    z, expand = data.z, None
    if _is_wide_ridge(data, alpha):
        z, expand = _row_space(data.z, data.weights)
        start = None
    solver = PathSolver(
        z, data.y, data.weights[None], data.family, unit_scale=True, unpenalised=data.unpenalised
    )
    if start is None:
        top = default_lambdas(data, max(alpha, 0.1))[0]
        approach = np.geomspace(
            top, lam, 2 + max(0, int(np.log(top / lam) / (1.5 if solver.tall else 0.5)))
        )[1:]
        list(solver.solutions(alpha, approach * _per_lambda(data), _APPROACH_TOLERANCE))
    else:
        solver.start_at(start)
    list(solver.solutions(alpha, [lam * _per_lambda(data)], _FINAL_TOLERANCE))
    return expand(solver.beta)[0] if expand else solver.beta[0], bool(
        solver.moved[0] < _PATH_TOLERANCE
    )


def on_first_copies(data: Standardised, beta: Floats) -> Floats:
    """A lasso may share an effect among copies of a column in any way. Give it all to the first."""
    # Copies agree in any mixture of the rows, and few other columns do.
    mixture = data.z @ np.cos(np.arange(len(data.y)) ** 2)
    _, firsts, kind = np.unique(np.abs(mixture).round(7), return_index=True, return_inverse=True)
    first, beta = firsts[kind], beta.copy()
    for j in np.flatnonzero((beta != 0) & (first != np.arange(len(beta)))):
        sign = np.sign(data.z[j] @ data.z[first[j]])
        is_penalised = data.unpenalised is None or not data.unpenalised[j]
        if is_penalised and np.abs(data.z[j] - sign * data.z[first[j]]).max() < 1e-9:
            beta[first[j]], beta[j] = beta[first[j]] + sign * beta[j], 0
    return beta


def cross_validated_path(
    data: Standardised, alpha: float, fold: Ints, steps: int = USUAL_STEPS
) -> Path:
    """The path on all training rows, and on those outside each inner fold."""
    folds = range(int(fold.max()) + 1)
    weights = np.array([data.weights, *(data.weights * (fold != k) for k in folds)])
    lambdas = default_lambdas(data, alpha, steps)

    def error(k: int, betas: Floats, z: Floats) -> Floats:
        deviance = data.family.held_out_deviance(betas, z, data.y, data.weights, fold == k)
        return deviance / data.weights[fold == k].sum()

    if _is_wide_ridge(data, alpha):
        # Each member has its own scaling of the columns, and so its own row space.
        z, expand = _row_space(data.z, weights[0])
        columns, betas, converged = _follow(data, z, weights[:1], alpha, lambdas, True)
        lambdas, reduced = lambdas[: len(betas)], np.zeros((len(betas), len(z)))
        reduced[:, columns] = betas[:, 0]
        errors = []
        for k in folds:
            z, _ = _row_space(data.z, weights[k + 1])
            columns, betas, settled = _follow(
                data, z, weights[[k + 1]], alpha, lambdas, True, False
            )
            converged = converged and settled
            errors.append(error(k, betas[:, 0], z[columns]))
            lambdas = lambdas[: len(betas)]
        errors = [own[: len(lambdas)] for own in errors]
        columns, coefficients = np.arange(len(data.z)), expand(reduced[: len(lambdas)])
    else:
        columns, betas, converged = _follow(data, data.z, weights, alpha, lambdas, False)
        z = data.z[columns].astype(np.float32)
        errors = [error(k, betas[:, k + 1], z) for k in folds]
        lambdas, coefficients = lambdas[: len(betas)], betas[:, 0].astype(float)
    return Path(alpha, lambdas, columns, coefficients, np.array(errors).T * data.y_sd**2, converged)


def _follow(
    data: Standardised,
    z: Floats,
    weights: Floats,
    alpha: float,
    lambdas: Floats,
    unit_scale: bool,
    may_stop: bool = True,
) -> tuple[Ints, Floats, bool]:
    """The columns that ever enter, their coefficients by λ and member, and if the last converged.

    Single precision halves the time, and its rounding is far below the tolerance.
    """
    z = z.astype(np.float32)
    first = data.family.on(data.y, weights[0], (weights[0] / weights[0].sum()).astype(z.dtype))
    null = max(data.null_deviance, 1e-10)
    solver = PathSolver(z, data.y, weights, data.family, unit_scale, data.unpenalised)
    steps, before, stalls = [], 0.0, 0
    nearly_perfect = 0.999 if len(lambdas) <= USUAL_STEPS else 0.99999
    is_wide = alpha > 0 and len(z) > _WIDE * len(data.y)
    solutions = screened_solutions if is_wide else PathSolver.solutions
    for columns, beta in solutions(
        solver, alpha, lambdas * _per_lambda(data), _PATH_TOLERANCE * null
    ):
        steps.append((columns, beta))
        if may_stop:
            if is_wide:
                lp = beta[0] @ z.take(columns, axis=0)
            else:
                lp = solver.linear_predictors(solver.beta[:1])[0]
            explained = 1 - first.deviance(lp) / null
            # glmnet ends a path once the fit is nearly perfect or stops improving. Two stalls
            # in a row are needed here, so that rounding never cuts a path short.
            # The first steps of a ridge path gain little too, but much for what has been explained.
            least_gain = 1e-5 * (explained if data.family.is_linear else min(1, 1e3 * explained))
            stalled = explained - before < least_gain
            stalls, before = stalls + 1 if stalled else 0, explained
            if len(steps) >= 5 and (stalls > 1 or explained > nearly_perfect):
                break
    entered = steps[-1][0]
    betas = np.zeros((len(steps), len(weights), len(entered)), np.float32)
    for at, (columns, beta) in zip(betas, steps, strict=True):
        at[:, np.searchsorted(entered, columns)] = beta
    return entered, betas, solver.converged


def _per_lambda(data: Standardised) -> float:
    return data.penalty_factor / data.y_sd


def _is_wide_ridge(data: Standardised, alpha: float) -> bool:
    return alpha == 0 and len(data.z) > len(data.y) and data.unpenalised is None


def _row_space(z: Floats, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Ridge coefficients lie in the span of the training rows (Hastie and Tibshirani 2004).

    Returns the design in that span, and the map from its coefficients to those of `z`.
    """
    (mean,), (sd,) = spreads(z[1:], weights[None] / weights.sum())
    scaled, training = (z[1:] - mean[:, None]) / sd[:, None], weights > 0
    kernel = scaled.T @ scaled
    values, vectors = np.linalg.eigh(kernel[training][:, training])
    kept = values > 1e-10 * max(values[-1], 1.0)
    basis = vectors[:, kept] / np.sqrt(values[kept])

    def expand(beta: Floats) -> Floats:
        slopes = beta[:, 1:] @ basis.T @ scaled[:, training].T / sd
        return np.column_stack([beta[:, 0] - slopes @ mean, slopes])

    return np.vstack([z[:1], basis.T @ kernel[training]]), expand
