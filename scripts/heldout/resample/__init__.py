"""Validation designs: draws, folds, the bootstrap, and their results as tables."""
