"""The words and charts of a review, with a module for each question that it answers."""
