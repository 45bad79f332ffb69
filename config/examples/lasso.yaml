# More predictors than patients. Lambda is tuned again inside every training set.
name: lasso
title: Response to treatment from 500 genes (simulated)
data:
  path: data/expression.csv.gz
  outcome: response
  columns:
    response: {label: response to treatment}
models:
  lasso: {formula: ., penalty: lasso}
  ridge: {formula: ., penalty: ridge}
repeats: 3
bootstrap: 48
