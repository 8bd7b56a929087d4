"""Policies and their weights. Nothing here imports torch or unpickles."""
