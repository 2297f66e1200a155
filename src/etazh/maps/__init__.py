"""OpenStreetMap extracts for the regions of a list, downloaded once and kept."""
