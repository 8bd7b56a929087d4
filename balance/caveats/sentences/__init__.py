"""The message template for each kind of warning about a result, in a module for each topic."""
