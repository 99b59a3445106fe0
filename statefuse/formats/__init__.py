"""Reading claims from data files, and writing them out."""
