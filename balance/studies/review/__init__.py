"""The balance review: playing all that it needs, and judging that into one `Review`.

A review of difficulty *follows* one parameter. A player's *line*, or profile, is its episodes along that
parameter, and the *main* player is the one that most answers are about.
"""
