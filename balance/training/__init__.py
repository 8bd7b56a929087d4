"""stable-baselines3 in, an agent folder out. The only package that imports torch."""
