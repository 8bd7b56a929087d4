"""People's pass rates: fitting a population to levels that were played, and predicting others."""
