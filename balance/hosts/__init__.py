"""The interface to a game engine: a `Host` runs a game, and reports what is drawn in each frame.

A host knows nothing of scores or agents. docs/architecture.md says how to add one.
"""
