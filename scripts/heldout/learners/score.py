"""A points score, whose risks come from a regression on its points."""

import numpy as np

from heldout.config.models import ScoreSpec
from heldout.errors import UserError
from heldout.learners.learner import learns
from heldout.learners.regression import Regression

# A score that predicts nothing falls this many standard errors on the wrong side once in 40 times.
_WRONG_SIDE = 2


@learns(ScoreSpec)
class Score(Regression):
    def check(self) -> None:
        """Refuse a score that runs the other way, unless the config says which way it runs."""
        super().check()
        spec, sample = self.spec, self.sample
        assert isinstance(spec, ScoreSpec)
        if spec.higher_is or sample.outcome.events(sample.y) is None:
            return
        data = self.standardised(self.prepare(counts := np.ones(sample.n)), counts)
        null = data.likelihood.at(data.likelihood.null_lp())
        if data.z[1] @ null.residual < -_WRONG_SIDE * np.sqrt(null.information(data.z)[1, 1]):
            raise UserError(
                f"patients with more points on '{spec.score}' have fewer events, but a higher "
                "score is taken to be worse. If a higher score is better, add `higher_is: better` "
                "to the model. If it is meant to be worse, check data.event, or add "
                "`higher_is: worse` to carry on."
            )
