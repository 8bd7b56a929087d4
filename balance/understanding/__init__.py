"""Working out how a game is started, controlled, scored, ended and seen, from the frames that a host gives.

The same seed and input give the same frames, so the effect of a key is the difference between a trial with
it and a trial without.
"""
