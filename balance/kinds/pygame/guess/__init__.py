"""Working out a script's rules by playing it. The same seed and input give the same frames, so the effect
of a key is the difference between a trial with it and one without.
"""
