"""The statistics that answer each question of a review of difficulty, worked out from its `Profiles`."""
