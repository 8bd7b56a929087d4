"""A module or folder for each command that plays, trains or compares."""
