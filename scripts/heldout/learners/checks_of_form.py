"""Whether a curve bends, whether a predictor matters with its interactions, and collinearity."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.formula import syntax
from heldout.formula.design import Design, is_categorical, learn_design
from heldout.formula.syntax import Node, names_in
from heldout.formula.terms import BASES, Term
from heldout.learners.prepared import Prepared
from heldout.outcomes.inference import Inference, Test
from heldout.solvers.standardise import estimable

# Which columns span which shows on a few rows.
_ROWS = 3000


def inflation(inference: Inference, design: Design) -> list[dict[str, Any]]:
    """Fox and Monette's (1992) generalised variance inflation, as R's car::vif.

    It goes by the model's information, as a sandwich or the bootstrap would add their own noise.
    """
    data, owners = inference.data, np.array(design.terms)
    if len(set(design.terms)) < 2 or estimable(data).whitener is not None:
        return []
    information = data.likelihood.at(inference.beta @ data.z).information(data.z)
    covariance = np.linalg.pinv(information, hermitian=True)[1:, 1:]
    se = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(se, se)
    inverse, rows = np.linalg.pinv(correlation, hermitian=True), []
    for term in dict.fromkeys(design.terms):
        own = np.ix_(owners == term, owners == term)
        factor = np.linalg.det(correlation[own] @ inverse[own])
        rows.append({"term": term, "df": int((owners == term).sum()), "vif": factor})
    return rows


def _straight(factor: Node, name: str, prepared: Prepared) -> Node:
    if names_in(factor) != [name] or is_categorical(factor, prepared.table):
        return factor
    return factor.args[0] if factor.op in BASES else syntax.name(name)


def _bends(name: str, terms: list[Term], prepared: Prepared, inference: Inference) -> Floats:
    """The contrasts of standardised coefficients that are 0 if the predictor's curves are lines."""
    straight = [tuple(dict.fromkeys(_straight(f, name, prepared) for f in term)) for term in terms]
    rows, z = inference.data.rows, inference.data.z
    if straight == terms:
        return np.empty((0, len(z)))
    some = slice(None, None, max(len(rows) // max(_ROWS, 10 * len(z)), 1))
    n = prepared.x.shape[1]
    design = learn_design(list(dict.fromkeys(straight)), prepared.table, np.ones(n))
    x = design.matrix(prepared.table, n)[:, rows[some]]
    x = (x - x.mean(axis=1, keepdims=True)) / np.maximum(x.std(axis=1, keepdims=True), 1e-300)
    made_of = np.linalg.lstsq(z[:, some].T, x.T)[0]
    if not np.allclose(z[:, some].T @ made_of, x.T, atol=1e-6):  # as a line is no case of a log
        return np.empty((0, len(z)))
    directions, sizes, _ = np.linalg.svd(np.column_stack([np.eye(len(z), 1), made_of]))
    return directions[:, (sizes > 1e-8 * sizes[0]).sum() :].T


def predictor_tests(
    inference: Inference, terms: list[Term], prepared: Prepared
) -> Iterator[dict[str, Any]]:
    """As rms's anova(). A curve's test covers its interactions too, and is Wald's."""

    def row(name: str, what: str, test: Test, df: int) -> dict[str, Any]:
        return {"predictor": name, "hypothesis": what, "df": df} | inference.reported(test, df)

    interacting = names_in(*(factor for term in terms if len(term) > 1 for factor in term))
    for name in prepared.design.inputs:
        if name in interacting:
            own = np.array([False, *(name in names_in(value) for value in prepared.design.values)])
            yield row(name, "with_interactions", inference.test(own), int(own.sum()))
        if len(bends := _bends(name, terms, prepared, inference)):
            test = inference.test_contrasts(bends * np.append(0, inference.data.sd))
            yield row(name, "nonlinear", test, len(bends))
