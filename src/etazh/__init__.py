"""Coordinates, purpose and floors for a list of Russian addresses."""

from etazh.api import buildings, changes, enrich, export, lookup
from etazh.errors import BadInput, EtazhError

__all__ = ["BadInput", "EtazhError", "buildings", "changes", "enrich", "export", "lookup"]
