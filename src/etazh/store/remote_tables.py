"""Tables of the remote stage."""
