"""The balance review: playing all that it needs, and judging that into one `Review`."""
