"""The ways of developing a model. Everything that is learnt from data is learnt here."""

from heldout.learners import existing, penalised, pick_best, regression
from heldout.learners.causes import learner_for
from heldout.learners.learner import Developed, Learner, Notes

__all__ = [
    "Developed",
    "Learner",
    "Notes",
    "existing",
    "learner_for",
    "penalised",
    "pick_best",
    "regression",
]
