"""Working out how a game is started, controlled, scored, ended and observed, by playing test games (trials).

The same seed and input give the same frames, so the effect of a key is the difference between a trial with it
and a trial without. These words are used throughout:

- A block is a run of statements that execute together. Each frame reports which blocks ran in it.
- The core is the set of blocks that run in every frame as play begins.
- A trial is one recorded run of the game, with scripted input.
- A natural trial is a long trial with no input, random input or a person's, in which no branch is forced.
- A probe is a short trial in which one branch of the game's code is forced to run, to see what follows.
- A stop is a stretch of frames in which play is halted, as after a death. The game may go on afterwards.
- An interlude is a stop that a press gets past, into the same game, such as "Level complete".
"""
