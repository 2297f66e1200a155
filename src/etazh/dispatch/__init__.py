"""The remote stage: what is still to ask, and the loop that asks it on threads or on a cluster."""
