"""The tournament site that `balance serve` runs. It needs the `site` extra."""
