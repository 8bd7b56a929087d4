"""Warning messages for episodes that cannot support a conclusion, such as when all scored zero."""

SENTENCES = {
    "all_at_cap": "Every episode reached the step cap of {steps:,}, so a change in difficulty could not "
    "show.",
    "all_at_top": "Every episode got the same score or the same win, as at the top of what can be scored, "
    "so a change in difficulty could not show.",
    "all_at_zero": "Every episode scored zero, so a change in difficulty could not show. The score may be "
    "the wrong one, or out of this player's reach.",
    "endings_unknown": "Many games end alike, on one and the same step, and the game does not say whether "
    "that is a win or a loss. Give its wins: `win_score` in its spec, or `is_success` in its info.",
    "failures_matter": "{failed:,} of {episodes:,} episodes crashed or hung, which is enough to change the "
    "answer. Fix the game, or leave out the values at which it fails.",
    "few_episodes": "Under {fewest} episodes in a cell are too few to show that nothing changed.",
    "nearly_shown": "There are signs of a change, but too few episodes to be sure. Sweep both versions with "
    "more.",
    "sides_differ": "The {who} is not the same in both, so a change may be its own, not the game's. Sweep "
    "both versions with the same one.",
    "retrained": "The agent {agent} is not the same in both, since it was trained again after the edit. The "
    "two differ by more than competent agents do.",
    "cells_not_shared": "Only the {shared:,} cells that both results have are compared, of {cells:,}.",
    "observation_reordered": "The game gives the numbers of its observation in another order than before, so "
    "{agent} may be reading the wrong ones.",
    "score_is_no_target": "The score does not follow the difficulty as {name} changes, so a target for it "
    "would not set the difficulty. Give no target, or one for seconds or win_rate.",
    "stored": "{text}",
}
