"""Coordinates, purpose and floors for a list of Russian addresses."""

from etazh.api import changes, enrich, lookup
from etazh.errors import BadInput, EtazhError

__all__ = ["BadInput", "EtazhError", "changes", "enrich", "lookup"]
