"""Numerical solvers: arrays in, coefficients out."""
