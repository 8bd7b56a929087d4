"""The wording of caveats about how well an agent plays."""

_NO_BETTER = (
    "The profile of {agent} means little: on Normal it does not clearly beat {rival} ({scores:mean} "
    "against {rival_scores:mean} over {episodes:,} episodes, where higher counts as better). "
)
_WEAK = "The agent {agent} may be weak: on Normal it scores {score:,.4g}, "
SENTENCES = {
    "untrained": _NO_BETTER + "Train it for longer, or use another agent.",
    "poor_bot": _NO_BETTER + "Use a better agent.",
    "no_better_than_constant": _NO_BETTER + "Either the game needs no skill, or the agent has none.",
    "needs_no_skill": "On Normal {agent} seldom loses, but does not clearly beat {rival} ({scores:mean} "
    "against {rival_scores:mean}). The game needs no skill there.",
    "hardly_better": "The profile of {agent} means little: on Normal it loses hardly later than {rival} "
    "(it scores {scores:mean} against {rival_scores:mean}).",
    "far_short": "The agent {agent} plays poorly: on Normal it scores {score:,.4g}, which is not half way "
    "from {rival} ({rival_score:,.4g}) to the {goal:,.4g} of a good player. Train it for longer: {command}",
    "little_skill": "The agent {agent} shows too little skill to judge the game by: on Normal it scores "
    "{score:,.4g}, where {rival} scores {rival_score:,.4g}. If that is good play, set `win_score` in the "
    "spec to that score or less. If not, record a game with `balance init --play`, or train it for longer: "
    "{command}",
    "short_of_trivial": _WEAK + "which is not surely five times as good as {rival} ({rival_score:,.4g}). "
    "{advice}",
    "short_of_mark": _WEAK + "which is not surely the {mark:,.4g} at which the game's makers count it as "
    "solved. {advice}",
    "short_of_bot": _WEAK + "where the scripted player scores {bot_score:,.4g}. {advice}",
    "train_longer": "If a skilled person does better, the game is easier than it seems here. Its time ran "
    "out, so more may help: {command}",
    "may_be_the_best": "It had stopped gaining, so that may be the best there is. If a skilled person does "
    "better, the game is easier than it seems here. To try again: {command}",
    "one_path": "The agent {agent} has learnt one path, not the game: it loses most of its skill if one "
    "press in ten comes a step late. Any other value would throw it off too.",
    "sees_enough": "It saw what ended {seen} of {lost} lost games.",
    "sees_too_little": "The agent {agent} may not see what matters. Only {seen} of {lost} lost games ended "
    "after something that it sees had touched the player or run out. Look at the picture that "
    "`balance init` writes, and name what is missing under `see` in the spec.",
    "samples_actions": "The agent {agent} samples its actions, because on Normal that scores {scores:mean} "
    "and its likeliest ones {likeliest:mean}. To have those: --actions deterministic",
    "ahead_on_average": "The profile of {agent} may mean little: on Normal it beats {rival} on average "
    "({scores:mean} against {rival_scores:mean}), but often does no better. The game is mostly luck, or "
    "the agent is weak.",
    "too_limited": "As {player}, {agent} does not clearly beat {rival} on Normal ({scores:mean} against "
    "{rival_scores:mean}). Either the game is too fast for such a player, or the agent leans on "
    "reflexes that it no longer has. One trained under the limits can tell: {command}",
    "easier_for_random": "At {name} = {value:value} the game is easier than on Normal for random play "
    "({random_there:mean} against {random:mean}), yet {agent} does worse ({scores_there:mean} against "
    "{scores:mean}). That fall is the agent's limit, not difficulty.",
    "behind_scripted": "The scripted player mostly clears these levels and {agent} does not: {levels:names}. "
    "That is the agent's limit, not difficulty.",
}
