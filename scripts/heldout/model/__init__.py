"""A fitted model: its imputation, predictions and effects, and its file."""
