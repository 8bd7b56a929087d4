"""Working out how a game is started, controlled, scored, ended and observed, by playing test games (trials).

The same seed and input give the same frames, so the effect of a key is the difference between a trial with it
and a trial without.
"""
