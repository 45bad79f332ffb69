"""What users get: tables, figures, the page and the Word file."""
