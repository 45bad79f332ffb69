"""What the config says of each kind of model that was developed elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from heldout import __version__
from heldout.config.models import Demand, Json, ModelSpec, Width
from heldout.errors import UserError, concerning
from heldout.formula import syntax
from heldout.formula.syntax import names_in, parse_rule, show
from heldout.formula.terms import published_term

FORMAT_VERSION = 3


@dataclass(frozen=True)
class ExistingSpec(ModelSpec):
    existing = True

    def _demand(self, names: list[str], **more: Any) -> list[Demand]:
        formula = " + ".join(show(syntax.name(name)) for name in dict.fromkeys(names))
        return [Demand(self.name, formula or "1", existing=True, **more)]

    def kind(self, regression: str, parameters: int) -> str:
        return "an existing model"


@dataclass(frozen=True)
class EquationSpec(ExistingSpec):
    coefficients: dict[str, float]
    # By time, at a linear predictor of 0.
    baseline_survival: dict[float, float] = field(default_factory=dict)

    def demands(self) -> list[Demand]:
        terms = (published_term(term) for term in self.coefficients if term != "Intercept")
        return self._demand(names_in(*terms))

    def parameters(self, width: Width) -> int:
        return len(self.coefficients) - 1


@dataclass(frozen=True)
class FileSpec(ExistingSpec):
    content: Json

    @property
    def has_equation(self) -> bool:
        return not self.content.get("trees")

    def demands(self) -> list[Demand]:
        with concerning(f"models.{self.name}.file"), reading_model_file(self.content):
            names = names_in(*(parse_rule(term["value"]) for term in self.content["terms"]))
            names += _helpers(self.content)
            for rule in self.content["reading"]["derive"].values():
                parse_rule(rule)
            return self._demand(names, reading=self.content["reading"])

    def parameters(self, width: Width) -> int:
        return len(self.content["terms"])


def _helpers(content: Json) -> list[str]:
    """Return the predictors that a model file's imputation reads."""
    if content["format_version"] < 3:
        equations, blocks = content["imputation"], []
    else:
        equations, blocks = content.get("conditional_means", {}), content["imputation"]["blocks"]
    names = [name for equation in equations.values() for name, _ in equation["helpers"]]
    return names + [margin["name"] for block in blocks for margin in block["margins"]]


@dataclass(frozen=True)
class PredictionsSpec(ExistingSpec):
    column: str
    given = True

    def demands(self) -> list[Demand]:
        return self._demand([self.column], given=True)

    def kind(self, regression: str, parameters: int) -> str:
        return f"another tool's predictions, in the column {self.column}"

    def parameters(self, width: Width) -> int:
        return 1


@contextmanager
def reading_model_file(content: Json) -> Iterator[None]:
    if content.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"the model file has format version {content.get('format_version')}, and heldout "
            f"{__version__} reads up to version {FORMAT_VERSION}. Upgrade heldout."
        )
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"the model file is damaged ({error!r}).") from None
