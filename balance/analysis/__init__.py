"""Statistics and findings from stored results, as plain data. The `reports` package puts them in words."""
