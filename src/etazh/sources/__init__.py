"""The sources of answers. `model.sources` is their registry."""
