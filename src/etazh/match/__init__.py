"""Finding the building that an address names."""
