"""A sweep: every combination of some parameter values, gathered into one Dataset."""
