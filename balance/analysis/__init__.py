"""Statistics and findings from stored results, as numbers and records. `reports` words them."""
