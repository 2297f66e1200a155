"""Reading Russian addresses, with no map at hand."""
