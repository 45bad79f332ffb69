"""Each module words one section of the report, as a list of blocks."""
