"""Remote sources: 2GIS, Nominatim and Overpass."""
