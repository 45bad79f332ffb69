"""The distribution of a patient's missing predictors, given the predictors that were observed."""
