"""Floors where no source states them."""

from etazh.messages import Message

MIN_EXAMPLES = 100
TOO_FEW_EXAMPLES = Message("estimate.too_few_examples", needed=MIN_EXAMPLES)  # why a map has no model
