"""Remote sources, and the HTTP client that they share."""
