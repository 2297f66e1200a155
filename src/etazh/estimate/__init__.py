"""Floors where no source states them."""
