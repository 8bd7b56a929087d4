"""Work made of several trainings and sweeps."""
