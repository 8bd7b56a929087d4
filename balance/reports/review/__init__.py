"""The review's page: a module for each question. A section's first finding is its headline."""
