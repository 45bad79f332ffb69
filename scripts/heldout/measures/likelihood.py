"""The log loss, and Harrell's indices of the likelihood as rms::val.prob has them."""

from collections.abc import Callable

import numpy as np

from heldout.measures.measure import Measure, declare
from heldout.scoring.scored import Scored


def _deviance(scored: Scored) -> float:
    return scored.recalibration.deviance()


def _null_deviance(scored: Scored) -> float:
    rate = min(max(scored.mean, 1e-12), 1 - 1e-12)
    return -2 * scored.n * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))


def _nagelkerke(scored: Scored) -> float:
    null = _null_deviance(scored)
    with np.errstate(over="ignore"):
        return np.expm1((scored.once(_deviance) - null) / scored.n) / np.expm1(-null / scored.n)


def _discrimination(scored: Scored) -> tuple[float, int]:
    """The likelihood-ratio statistic against the event rate, and its degrees of freedom."""
    return _null_deviance(scored) - scored.once(_deviance), 1


def _unreliability(scored: Scored) -> tuple[float, int]:
    """The same of the recalibrated predictions against those given."""
    fits = scored.recalibration
    line, df = (fits.intercept_only, 1) if scored.ranked.constant else (fits.joint, 2)
    return scored.once(_deviance) - fits.deviance(*line), df


Test = Callable[[Scored], tuple[float, int]]


def _index(scored: Scored, test: Test) -> float:
    chi2, df = scored.once(test)
    return (chi2 - df) / scored.n


def _declare_index(name: str, label: str, test: Test) -> None:
    def statistic(scored: Scored) -> float:
        """It takes rows as independent, and as a plain sample."""
        return (
            scored.once(test)[0] if scored.patient is None and scored.sampling is None else np.nan
        )

    def p_value(scored: Scored) -> float:
        from scipy.special import chdtrc  # which no bootstrap job needs

        return chdtrc(scored.once(test)[1], np.maximum(statistic(scored), 0))

    declare(
        Measure(
            name=name, label=label, outcomes=("binary",), value=lambda s: _index(s, test), order=81
        )
    )
    for suffix, value in (("chi2", statistic), ("p_value", p_value)):
        declare(
            Measure(
                name=f"{name}_{suffix}",
                label=f"{label}: {suffix}",
                outcomes=("binary",),
                value=value,
                order=99,
                corrected=False,
            )
        )


declare(
    Measure(
        name="log_loss",
        label="Log loss",
        outcomes=("binary",),
        value=lambda scored: scored.once(_deviance) / (2 * scored.n),
        order=30,
        ideal=0,
        higher_is_better=False,
        influence=lambda s: s.influence(s.ranked.family.deviance(s.ranked.lp, s.ranked.y) / 2),
        bounds=(0, np.inf),
        compared=True,
    )
)
declare(
    Measure(
        name="nagelkerke_r2",
        label="Nagelkerke R²",
        outcomes=("binary",),
        value=_nagelkerke,
        order=80,
    )
)
_declare_index("discrimination_d", "Discrimination index", _discrimination)
_declare_index("unreliability_u", "Unreliability index", _unreliability)
declare(
    Measure(
        name="quality_q",
        label="Quality index",
        outcomes=("binary",),
        value=lambda scored: _index(scored, _discrimination) - _index(scored, _unreliability),
        order=82,
    )
)
