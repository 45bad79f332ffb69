"""Design matrices, the development procedure, inference and the portable model."""
