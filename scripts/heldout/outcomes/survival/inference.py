"""Intervals and tests for Cox regression, as R's coxph gives them."""

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.outcomes.inference import LikelihoodInference, clusters
from heldout.solvers.standardise import Standardised, estimable
from heldout.solvers.uncertainty import Uncertainty


class CoxInference(LikelihoodInference):
    """statsmodels' PHReg takes time that grows with the rows times the events, so it isn't used."""

    def __init__(self, data: Standardised, estimates: Floats, patient: Ints | None) -> None:
        columns, local = estimable(data), data.likelihood.at(data.standard(estimates) @ data.z)
        z = columns.design(data.z)
        covariance, method = np.linalg.inv(local.information(z)), "model"
        if patient is not None:
            groups, _ = clusters(data, patient)
            totals = np.array([np.bincount(groups, row) for row in local.influence(z)])
            covariance, method = totals @ totals.T, "cluster_robust"
        uncertainty = Uncertainty.of_standardised(data, covariance, method, None, columns.whitener)
        super().__init__(data, estimates, uncertainty)
