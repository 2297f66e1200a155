"""The database: the record of lists, answers and work."""
