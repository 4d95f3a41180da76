"""What every workflow stands on: a checkout, its inputs, and judging them."""
