"""Measures of predictive performance: arrays in, numbers out."""
