"""The wording of caveats that say why a turn-based game's review has no answer, and what to try."""

SENTENCES = {
    "one_game": "Every seed repeats the same game, which counts once. To vary it: {command}",
    "too_many_failed": "{failed:,} of {episodes:,} games failed, the first with: {error}. That is enough to "
    "change the answer. Fix the game, and then: {command}",
    "stopped_undecided": "{share:.0%} of the games were stopped at the cap of {steps:,} steps. To play them "
    "out: {command}",
    "own_limit_undecided": "{share:.0%} of the games reached the game's own limit with no result. Raise "
    "that limit. To list what can be set: {command}",
    "no_skill": "The agent {agent} does not clearly beat random play, so either the choices hardly matter "
    "or it plays badly. Try: {command}",
    "never_decided": "Every game was drawn, even by random play. If the players win or lose together: "
    "{command}",
    # Of options
    "good_play_hides": "Good play nearly always ends the same way with an option as without, which can hide "
    "a strong one. To judge by play with mistakes: {command}",
    "options_overlooked": "Random play does worse without {names:names}, yet the agent {agent} does not, so "
    "it may play badly. Try: {command}",
    "options_not_banned": "No ban was tried of {names:names}, which the agent often uses. To try: {command}",
    "options_imprecise": "The games were too few to judge {names:names}. Try: {command}",
    "options_not_offered": "The agent never had a choice that made a difference. Check the game's actions: "
    "{command}",
    "options_too_many": "The game has too many actions to judge each. Put them into [action_groups] in a "
    "spec, and give that as --game.",
    # Of seats
    "seats_imprecise": "The games were too few to rule out a large lead. Try: {command}",
    "seats_unsolved": "The game leaves nothing to chance, so the best play always ends the same way, yet "
    "the agent's games do not. Try: {command}",
}
