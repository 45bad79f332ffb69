"""The ways of developing a model. Everything that is learnt from data is learnt here."""

from heldout.learners import backward, existing, penalised, pick_best, regression, score, trees
from heldout.learners.causes import learner_for
from heldout.learners.learner import Developed, Learner, Notes

__all__ = [
    "Developed",
    "Learner",
    "Notes",
    "backward",
    "existing",
    "learner_for",
    "penalised",
    "pick_best",
    "regression",
    "score",
    "trees",
]
