"""Training agents, and finding those that exist. The only package that imports torch."""
