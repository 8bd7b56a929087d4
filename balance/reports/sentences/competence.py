"""Caveats about how well an agent plays."""

_NO_BETTER = (
    "The profile of {agent} means little: on Normal it does not clearly beat random play ({scores:mean} "
    "against {random:mean} over {episodes:,} episodes, where higher counts as better). "
)
SENTENCES = {
    "untrained": _NO_BETTER + "Train it for longer, or use another agent.",
    "poor_bot": _NO_BETTER + "Use a better agent.",
    "ahead_on_average": "The profile of {agent} may mean little: on Normal it beats random play on average "
    "({scores:mean} against {random:mean}), but often does no better. The game is mostly luck, or the agent "
    "is weak.",
    "too_limited": "As {player}, {agent} does not clearly beat random play on Normal ({scores:mean} against "
    "{random:mean}). Either the game is too fast for such a player, or the agent leans on reflexes that it "
    "no longer has. One trained under the limits can tell: {command}",
    "easier_for_random": "At {name} = {value:value} the game is easier than on Normal for random play "
    "({random_there:mean} against {random:mean}), yet {agent} does worse ({scores_there:mean} against "
    "{scores:mean}). That fall is the agent's limit, not difficulty.",
    "behind_scripted": "The scripted player mostly clears these levels and {agent} does not: {levels:names}. "
    "That is the agent's limit, not difficulty.",
}
