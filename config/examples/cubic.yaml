# Too little flexibility, enough, and too much. The true curve is known, so the held-out error can
# be split into noise, bias² and variance.
name: cubic
title: Polynomials fitted to a cubic (simulated)
data:
  path: data/cubic.csv
  outcome: "y"
  truth: truth
models:
  degree_1: {formula: "poly(x, 1)"}
  degree_3: {formula: "poly(x, 3)"}
  degree_20: {formula: "poly(x, 20)"}
bootstrap: 0
