"""Coordinates, purpose and floors for a list of Russian addresses."""
