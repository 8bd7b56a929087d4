"""Windows and replays: a person plays, or watches an agent."""
