"""Every option with every kind of outcome: it runs, or is refused by name before any job."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import heldout
from heldout.config.checks import load_analysis
from heldout.errors import UserError
from support import configured, run_config, simulated, simulated_follow_up, text_of

OUTCOMES = {
    "binary": (simulated, {}),
    "continuous": (lambda n: simulated(n, binary=False), {}),
    "censored": (simulated_follow_up, {"time": "t"}),
    "competing": (
        lambda n: simulated_follow_up(n, competing=True),
        {"time": "t", "event": 1, "competing": [2]},
    ),
}
FORMULA = "x1 + x2 + g"
OF_DATA = {
    "multiple": {"missing": "multiple", "imputations": 3},
    "weights": {"weights": "w"},
    "prevalence": {"prevalence": 0.2},
}
OF_MODELS = {
    "keep": {"formula": FORMULA, "penalty": "lasso", "keep": ["x2"]},
    "offset": {"formula": "offset(x1 / 2) + x2 + g"},
    "select": {"formula": FORMULA, "select": "backward"},
    "trees": {"formula": FORMULA, "learner": "trees"},
    "score": {"score": "points"},
    "firth": {"formula": FORMULA, "penalty": "firth"},
}
REFUSED = {
    *((kind, option) for kind in ("censored", "competing") for option in ("prevalence", "firth")),
    *((option, "select") for option in OF_DATA),
    *(("weights", "firth"), ("prevalence", "firth"), ("weights", "prevalence")),
}
# Only the data show that an outcome is continuous.
REFUSED_WHEN_READ = {("continuous", "prevalence"), ("continuous", "firth")}


def study(kind, data, models, **more):
    make, own = OUTCOMES[kind]
    frame, rng = make(200), np.random.default_rng(1)
    frame = frame.assign(g=rng.choice(list("abc"), 200), w=rng.uniform(1, 4, 200).round(2))
    frame["points"] = (frame.x1 + 2).round().clip(0, 4)
    if "missing" in data:
        frame.loc[::7, "x2"], frame.loc[3::9, "g"] = np.nan, None
    horizon = {"horizon": 6} if "time" in own else {}
    return frame, configured(frame, data=own | data, models=models, folds=2, **horizon, **more)


@pytest.mark.parametrize("option", [None, *OF_DATA])
@pytest.mark.parametrize("kind", OUTCOMES)
def test_each_pair_runs_or_is_refused(kind, option):
    data, runs = OF_DATA.get(option, {}), {}
    for name, model in OF_MODELS.items():
        pairs = set(combinations((kind, option, name), 2))
        config = study(kind, data, {name: model})[1]
        if pairs & REFUSED:
            with pytest.raises(UserError, match=r"can't go with|is not for"):
                load_analysis(config)
        elif pairs & REFUSED_WHEN_READ:
            with pytest.raises(UserError, match="is not for a continuous outcome"):
                run_config(config)
        else:
            runs[name] = model
    if not runs:
        return
    frame, config = study(kind, data, runs, bootstrap=2, thresholds=[0.3])
    outcome, skill = run_config(config), "r2" if kind == "continuous" else "auc"
    for name in runs:
        row = outcome.measure(skill, model=name)
        assert row.lower > (0 if kind == "continuous" else 0.5), name
        # The file gives what the final model gave for these rows.
        stored = heldout.load_model(outcome.folder / "models" / f"{name}.json")
        predicted = stored.predict(frame).prediction
        groups = outcome.table("calibration", model=name, design="apparent")
        assert predicted.min() <= groups.predicted.min() + 1e-9
        if option in (None, "multiple"):
            assert_allclose(predicted.mean(), np.average(groups.predicted, weights=groups.n))


def test_weights_and_a_prevalence_are_refused_together():
    with pytest.raises(UserError, match="makes weights of its own"):
        load_analysis(study("binary", {"weights": "w", "prevalence": 0.1}, OF_MODELS)[1])


def test_the_report_shows_and_words_each_option():
    models = {name: OF_MODELS[name] for name in ("offset", "trees", "score")}
    models["keep"] = OF_MODELS["keep"] | {"lambda": 0.02}
    data = OF_DATA["multiple"] | OF_DATA["weights"]
    text = text_of(run_config(study("binary", data, models)[1], report=True))
    for wanted in (
        *("imputed 3 times", "Rubin's rules", "FMI", "Imputed beside observed values in “offset”"),
        *("weighted by w", "when weighted", "did not penalise x2", "offset is fixed at 1"),
        *("LightGBM", "share of the gain", "What the points of “score” mean"),
    ):
        assert wanted in text
    assert "Riley" not in text.partition("Methods and provenance")[0]
