"""Read a file, clean it and describe it."""
