"""The local index built from OpenStreetMap extracts."""
