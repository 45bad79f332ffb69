"""Each rule's script, on no more than the files that its rule names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit
from scipy.stats import mannwhitneyu

from heldout import store
from heldout.config.checks import load_analysis
from heldout.config.jobs import Tasks
from heldout.learners import Developed
from heldout.pipeline.plan import Plan
from heldout.sample import load_sample
from heldout.tables import Tables
from heldout.validate.bootstrap import replicate_weights
from heldout.validate.folds import HeldOut
from heldout.validate.truth import Decomposition
from heldout.validate.update import InCohort
from support import ROOT, Outcome, configured, run_config, run_job, sample_of, simulated

FRAME = simulated(200)
X = sm.add_constant(FRAME[["x1"]])


def made_by(rule, frame=FRAME, **config):
    """Runs the first job of a rule after those that it needs. Gives the plan and the output."""
    plan = Plan(load_analysis(configured(frame, "x1", folds=4, update=[], **config)))

    def make(output):
        for needed in (path for paths in plan.jobs[output].needs.values() for path in paths):
            make(needed)
        if not Path(output).exists():
            run_job(plan, output)

    first = next(output for output, job in plan.jobs.items() if job.rule == rule)
    for output, job in plan.jobs.items():
        if job.rule in ("clean", "assign") or output == first:
            make(output)
    has_tasks = isinstance(plan.jobs[first].settings, Tasks)
    return plan, Tasks.output(first, 0) if has_tasks else Path(first)


def reference(weights):
    return sm.GLM(FRAME.y, X, sm.families.Binomial(), freq_weights=1.0 * weights).fit()


def assignment(plan, design):
    return np.load(next((plan.work / "assign").glob(f"{design}_*.npy")))[0]


def out_of_fold(plan):
    fold = assignment(plan, "cv")
    return sum((fold == k) * (X @ reference(fold != k).params) for k in range(1, 5)).to_numpy()


def test_every_script_has_a_test():
    scripts = {path.stem for path in (ROOT / "scripts").glob("*.py")} - {"run"}
    assert {f"test_{script}" for script in scripts} <= set(globals())


def test_clean():
    _, output = made_by("clean", data={"exclude": ["x2 > 0"]})
    sample, kept = load_sample(output), FRAME[FRAME.x2 <= 0]
    found = [sample.row, sample.table["x1"].values, sample.y]
    assert_allclose(found, [kept.index + 1, kept.x1, kept.y])


def test_assign():
    counts = pd.crosstab(np.load(made_by("assign")[1])[0], FRAME.y)
    assert counts.index.tolist() == [1, 2, 3, 4]
    assert (counts.max() - counts.min()).max() <= 1


def test_fit():
    fit = store.load(made_by("fit")[1], Developed)
    assert_allclose(fit.model.coefficients, reference(np.ones(200)).params)


def test_split():
    plan, output = made_by("split", split=0.6)
    expected = reference(assignment(plan, "split") == 0).params
    assert_allclose(store.load(output, Developed).model.coefficients, expected)


def test_predict():
    plan, output = made_by("predict", jobs={"folds": 2})
    folds = store.load(output, HeldOut).folds
    assert len(folds) == 2
    for fold in folds:
        assert_allclose(fold.forecasts[0].lp, out_of_fold(plan)[fold.rows[0]], atol=1e-6)


def test_bootstrap():
    _, output = made_by("bootstrap", bootstrap=16)
    (found,) = store.load(output, list)
    replicates, brier = found.each, found.metrics.index("brier")
    risks = expit(X @ reference(replicate_weights(sample_of(FRAME), 1, 5)).params)
    assert len(replicates) == 16
    assert replicates[5].test.measures[brier] == approx(((FRAME.y - risks) ** 2).mean(), abs=1e-6)


def test_external():
    (cohort := simulated(80, seed=1)).to_csv("b.csv", index=False)
    _, output = made_by("external", external={"b": {"path": "b.csv"}})
    intercept, slope = reference(np.ones(200)).params
    assert_allclose(
        store.load(output, InCohort).forecast.lp, intercept + slope * cohort.x1, atol=1e-6
    )


def test_decompose():
    frame = simulated(300, binary=False).assign(mean=lambda f: f.x1 - f.x3 / 2)
    _, output = made_by("decompose", frame, data={"truth": "mean"})
    found = store.load(output, Decomposition)
    assert found.noise == approx(np.var(frame.y - frame["mean"]))
    assert found.bias_squared == approx(0.25, abs=0.05)


def test_explain():
    found = Tables.load([made_by("explain")[1]])["coefficients"]
    assert_allclose(found.se, reference(np.ones(200)).bse, rtol=1e-4)


def test_pool():
    plan, output = made_by("pool")
    found = Tables.load([output])["performance"].set_index(["design", "metric"]).estimate
    lp, y = out_of_fold(plan), FRAME.y
    pairs = y.sum() * (1 - y).sum()
    assert found["cv", "auc"] == approx(mannwhitneyu(lp[y == 1], lp[y == 0]).statistic / pairs)


def test_calibrate():
    plan, output = made_by("calibrate", calibration={"cuts": [0.5]})
    found = Tables.load([output])["calibration"].query("design == 'cv'")
    assert_allclose(found.observed, FRAME.y.groupby(expit(out_of_fold(plan)) > 0.5).mean())


def test_report():
    plan, _ = made_by("report")
    outcome = Outcome(plan.results)
    assert f"AUC {outcome.measure('auc').estimate:.2f}" in outcome.html
    folds = pd.read_parquet(plan.results / "data" / "folds.parquet")
    assert folds.fold.tolist() == assignment(plan, "cv").tolist()
    cleaned = pd.read_parquet(plan.results / "data" / "cleaned.parquet")
    assert_allclose(cleaned[["row", "x1", "y"]].T, [FRAME.index + 1, FRAME.x1, FRAME.y])


@pytest.mark.parametrize("change", [{"seed": 2}, {"data": {"exclude": ["x1 > 2"]}}])
def test_tidy(change):
    _, old = made_by("predict", **change)
    plan, new = made_by("predict")
    run_job(plan, plan.tidy)
    assert (old.exists(), new.exists()) == (False, True)


def test_quick_models_share_jobs_and_give_what_they_give_alone():
    models = {f"m{i}": {"formula": f"x{1 + i % 3} + I(x1^{2 + i})"} for i in range(5)}
    config = configured(FRAME, models=models, folds=3, split=0.5, bootstrap=16)
    apart = config | {"name": "apart", "jobs": {"folds": 1}}
    for own, count in ((config, 2), (apart, 5)):
        rules = [job.rule for job in Plan(load_analysis(own)).jobs.values()]
        assert [rules.count(rule) for rule in ("fit", "split", "predict", "bootstrap")] == [
            count
        ] * 4
    assert run_config(config).table_bytes() == run_config(apart).table_bytes()
