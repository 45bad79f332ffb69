"""Each function draws one panel from rows of the tables."""
