"""Sources on this machine: the map and the registers."""
