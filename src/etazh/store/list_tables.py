"""Tables of lists, their results and corrections."""
