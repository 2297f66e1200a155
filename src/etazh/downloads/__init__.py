"""Downloading maps and open registers."""
