"""A sweep is a plan, cut into chunks, played here or on Ray, and gathered into one Dataset."""
