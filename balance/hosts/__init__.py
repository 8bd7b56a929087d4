"""The interface between a game engine and the rest of balance: a `Host` runs a game, and shows it as frames.

A host knows nothing of scores or agents. docs/architecture.md says how to add one.
"""
