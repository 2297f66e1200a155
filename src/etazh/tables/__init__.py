"""Users' files: lists and registers in, results out."""
