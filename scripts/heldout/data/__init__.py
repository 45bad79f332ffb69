"""From typed columns to a clean sample, with its doubts and its description."""
