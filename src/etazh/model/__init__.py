"""What every package agrees on: the fields of a result, the statuses, and the registry of sources."""
