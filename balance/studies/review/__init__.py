"""The `review` command: playing a game, and judging how hard it is and which values to ship.

A review of difficulty varies one parameter, called the *followed* one. A player's episodes at each value of
that parameter are its *line*, or profile. The *main* player is the one that most answers are about.
"""
