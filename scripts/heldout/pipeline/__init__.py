"""The jobs of an analysis, and the digests that say when one can be reused."""
