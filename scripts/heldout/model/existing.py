"""Models that were developed elsewhere: an equation, a model file, or a column of predictions."""

import numpy as np

from heldout.expression import call, name, number
from heldout.formula import published_term
from heldout.model.design import Design
from heldout.model.fitted import Model
from heldout.model.portable import ModelFile
from heldout.spec import ModelSpec

# A risk that was rounded to 0 or 1 keeps its row, at this distance from the end.
_MARGIN = 1e-9


def existing_model(spec: ModelSpec, binary: bool) -> Model:
    if spec.saved is not None:
        return ModelFile.from_dict(spec.saved).model
    if spec.coefficients is not None:
        names = [term for term in spec.coefficients if term != "Intercept"]
        values = [spec.coefficients[term] for term in ["Intercept", *names]]
        return Model(
            Design(names, list(map(published_term, names)), names), np.array(values, float)
        )
    assert spec.predictions is not None
    value, label = name(spec.predictions), spec.predictions
    if binary:
        risk = call("pmin", call("pmax", value, number(_MARGIN)), number(1 - _MARGIN))
        value = call("log", call("/", risk, call("+", number(1), call("neg", risk))))
        label = f"logit({label})"
    return Model(Design([label], [value], [label]), np.array([0.0, 1.0]))
