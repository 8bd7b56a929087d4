"""Undoing the state that an episode leaves in the user's modules. `snapshot` is the entry point."""
