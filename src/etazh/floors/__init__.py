"""Floors from registers and estimates, and the merge of every source."""
