"""What the config says of each kind of model that is developed here. `learners` fits them.

Nothing here needs the data or NumPy, as the workflow is planned from it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from heldout import words
from heldout.formula import syntax
from heldout.formula.syntax import call, names_in, parse, show, walk
from heldout.formula.terms import terms_of

Json = dict[str, Any]
# The number of parameters that a formula has in the data at hand.
Width = Callable[[str], int]

INNER_FOLDS = 10
IMPUTATIONS, RESAMPLE_IMPUTATIONS = 20, 5


@dataclass(frozen=True)
class Demand:
    """What a model asks of the data, and no more, so that models which ask alike share them."""

    model: str
    formula: str
    existing: bool = False
    # Whether it is a column of another tool's predictions, which can't be imputed.
    given: bool = False
    # A model file's own rules for reading.
    reading: Json | None = None

    def inputs(self, dot: Sequence[str]) -> list[str]:
        return names_in(*(factor for term in terms_of(self.formula, dot) for factor in term))


@dataclass(frozen=True)
class ModelSpec:
    name: str
    outliers: dict[str, dict[str, float]] = field(default_factory=dict, kw_only=True)
    impute: bool = field(default=False, kw_only=True)
    # Developed elsewhere, and only validated here.
    existing: ClassVar[bool] = False
    # Tests and intervals don't hold after shrinkage or a choice among models.
    has_inference: ClassVar[bool] = False
    # Whether it is a column of another tool's predictions.
    given: ClassVar[bool] = False

    @property
    def bootstraps(self) -> bool:
        """Whether the optimism bootstrap can judge it."""
        return not self.existing

    @property
    def score(self) -> str | None:
        """The column that it ranks patients by, whatever is fitted."""
        return None

    @property
    def score_sign(self) -> int:
        """What its score is multiplied by, for a higher value to mean a higher risk."""
        return 1

    @property
    def has_equation(self) -> bool:
        """Whether it has coefficients that can be shown, and fitted again."""
        return not self.given

    @property
    def seeded(self) -> bool:
        """Whether the fit draws inner folds or imputations, and so depends on the seed."""
        return False

    def demands(self) -> list[Demand]:
        raise NotImplementedError

    def parameters(self, width: Width) -> int:
        raise NotImplementedError

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        """Roughly what one fit takes."""
        return 0.0

    def kind(self, regression: str, parameters: int) -> str:
        """What it is, in words. `regression` is the outcome's, such as "logistic regression"."""
        raise NotImplementedError

    def methods(self, label: Callable[[str], str]) -> list[str]:
        """Further sentences for the methods text."""
        return []

    def without_outlier_rules(self) -> Self:
        return replace(self, outliers={})


@dataclass(frozen=True)
class FormulaSpec(ModelSpec):
    formula: str
    # How many times training rows are imputed, if they are.
    imputations: int = field(default=0, kw_only=True)
    # The terms that neither a penalty nor selection touches.
    keep: list[str] = field(default_factory=list, kw_only=True)
    # An offset is for the event, so the model of the competing events fits its coefficient.
    fits_offsets: bool = field(default=False, kw_only=True)

    @property
    def seeded(self) -> bool:
        return self.imputations > 0

    def imputing_seconds(self, rows: float, width: Width) -> float:
        """Roughly what missing values add to one fit, if most rows have one."""
        if not self.impute:
            return 0.0
        passes = 1 + min(self.imputations, RESAMPLE_IMPUTATIONS)
        return passes * (0.003 + rows * width(self.formula) * 2e-7)

    def demands(self) -> list[Demand]:
        if any(node.op in ("dot", "neg") for node in walk(parse(self.formula))):
            return [Demand(self.name, self.formula)]
        parts = [
            part
            for term in terms_of(self.formula, [])
            for factor in term
            for part in ([factor] if factor.op == "factor" else map(syntax.name, names_in(factor)))
        ]
        return [Demand(self.name, show(call("+", *dict.fromkeys(parts))) if parts else "1")]

    def parameters(self, width: Width) -> int:
        return width(self.formula)


@dataclass(frozen=True)
class RegressionSpec(FormulaSpec):
    firth: bool = False
    has_inference = True

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        size = width(self.formula) + 1
        fit = (0.001 + rows * (3e-7 + size * 2e-8 + size**2 * 2e-10)) * (3 if self.firth else 1)
        if in_batch and not self.firth:
            fit = 0.001 + rows * (6e-8 + size * 1.2e-9)
        return fit + self.imputing_seconds(rows, width)

    def kind(self, regression: str, parameters: int) -> str:
        penalty = " with Firth's penalty" if self.firth else ""
        return f"a {regression}{penalty} on {words.counted(parameters, 'parameter')}"

    def methods(self, label: Callable[[str], str]) -> list[str]:
        if not self.firth:
            return []
        return ["Its intercept was refitted so that mean risk equals the event rate."]


@dataclass(frozen=True)
class BackwardSpec(RegressionSpec):
    has_inference = False

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        return (width(self.formula) + 1) * super().seconds(rows, width)

    def kind(self, regression: str, parameters: int) -> str:
        start = words.counted(parameters, "parameter")
        return f"a {regression} with backward elimination from {start}"

    def methods(self, label: Callable[[str], str]) -> list[str]:
        kept = f", but for {words.series(list(map(label, self.keep)))}" if self.keep else ""
        return [f"Terms were dropped one at a time while that lowered the AIC{kept}."]


@dataclass(frozen=True)
class ScoreSpec(RegressionSpec):
    """A line through the points of a score gives its predictions."""

    # "worse" or "better". If the config does not say, the data must not contradict "worse".
    higher_is: str | None = None

    @property
    def score_sign(self) -> int:
        return -1 if self.higher_is == "better" else 1

    @property
    def score(self) -> str:
        return str(parse(self.formula).value)

    @property
    def bootstraps(self) -> bool:
        return False

    def demands(self) -> list[Demand]:
        return [Demand(self.name, self.formula, given=True)]

    def kind(self, regression: str, parameters: int) -> str:
        return f"a points score, calibrated by {regression}"

    def methods(self, label: Callable[[str], str]) -> list[str]:
        return [
            "Its discrimination was that of the points as they were, with more taken as "
            f"{self.higher_is or 'worse'}.",
            "The points themselves were fixed, and not derived again in each resample.",
        ]


@dataclass(frozen=True)
class TreesSpec(FormulaSpec):
    # Whether the analysis uses multiple imputation, which trees do not.
    beside_multiple: bool = False

    @property
    def seeded(self) -> bool:
        return True

    @property
    def bootstraps(self) -> bool:
        """Trees memorise the rows that a replicate shares with the sample."""
        return False

    @property
    def has_equation(self) -> bool:
        return False

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        return 0.3 + rows * (3e-5 + width(self.formula) * 3e-6)

    def kind(self, regression: str, parameters: int) -> str:
        return "an ensemble of gradient-boosted trees"

    def methods(self, label: Callable[[str], str]) -> list[str]:
        text = [
            "Trees of depth 3 were grown by LightGBM, and their number was chosen by the least "
            "deviance on inner folds.",
            "They were not judged by the bootstrap, which corrects too little for them.",
        ]
        if self.impute:
            text.append(
                "They were not fitted to multiple imputations, and could also split on whether a "
                "predictor was missing."
                if self.beside_multiple
                else "They could also split on whether a predictor was missing."
            )
        return text


@dataclass(frozen=True)
class PenalisedSpec(FormulaSpec):
    alphas: list[float]
    fixed_lambda: float | None = None
    one_se: bool = False

    @property
    def tuned(self) -> bool:
        return self.fixed_lambda is None

    @property
    def seeded(self) -> bool:
        return self.tuned or self.imputations > 0

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        size = width(self.formula) + 1
        fit = 0.005 + rows * size * 2e-8
        if self.tuned:
            fit = len(self.alphas) * (0.02 + rows * (1.5e-6 + size * 1e-7))
        return fit + self.imputing_seconds(rows, width)

    def kind(self, regression: str, parameters: int) -> str:
        penalty = (
            "ridge" if self.alphas == [0] else "lasso" if self.alphas == [1] else "elastic net"
        )
        candidates = words.counted(parameters, "candidate parameter")
        return f"a {regression} with the {penalty} penalty on {candidates}"

    def methods(self, label: Callable[[str], str]) -> list[str]:
        kept = words.series(list(map(label, self.keep)))
        text = [f"It did not penalise {kept}."] if kept else []
        if self.alphas not in ([0], [1]):
            shares = words.series([f"{alpha:g}" for alpha in self.alphas], 50)
            text.append(
                f"Its share of lasso, alpha, was {'one of ' if self.alphas[1:] else ''}{shares}."
            )
        if self.imputations:
            text.append(
                "It was fitted to the stacked imputations, after any tuning on expected values "
                "that did not use the outcome."
            )
        if not self.tuned:
            return [f"Its λ was fixed at {self.fixed_lambda:g}.", *text]
        tuned = "λ and alpha were" if len(self.alphas) > 1 else "λ was"
        rule = "the one-standard-error rule" if self.one_se else "the least deviance"
        return [
            f"Its {tuned} chosen by {rule} in inner {INNER_FOLDS}-fold cross-validation.",
            *text,
        ]


@dataclass(frozen=True)
class PickBestSpec(ModelSpec):
    candidates: list[ModelSpec]

    @property
    def seeded(self) -> bool:
        return True

    @property
    def bootstraps(self) -> bool:
        return all(other.bootstraps or other.existing or other.score for other in self.candidates)

    def demands(self) -> list[Demand]:
        return [demand for candidate in self.candidates for demand in candidate.demands()]

    def parameters(self, width: Width) -> int:
        return max(candidate.parameters(width) for candidate in self.candidates)

    def seconds(self, rows: float, width: Width, in_batch: bool = False) -> float:
        return (INNER_FOLDS + 1) * sum(c.seconds(rows, width, True) for c in self.candidates)

    def kind(self, regression: str, parameters: int) -> str:
        names = words.quoted((candidate.name for candidate in self.candidates), 20)
        return f"the best of {names} in inner cross-validation"

    def without_outlier_rules(self) -> Self:
        candidates = [candidate.without_outlier_rules() for candidate in self.candidates]
        return replace(self, outliers={}, candidates=candidates)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
