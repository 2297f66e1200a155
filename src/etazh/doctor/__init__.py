"""The checks of `etazh doctor`."""
