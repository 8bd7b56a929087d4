"""The wording of caveats about a game and its parameters."""

_OUR_CLOCKS = (
    "A pygame script that is given as --game FILE.py has all its clocks on the game's time, and an Adapter "
    "has pygame's."
)
SENTENCES = {
    "real_clock": "{game} uses the real clock: {use}. Games are played here far faster than real time, so "
    f"whatever it times is wrong. Count frames instead. {_OUR_CLOCKS}",
    "real_wait": f"{{game}} uses the real clock: {{use}}. That wait only slows the sweep. {_OUR_CLOCKS}",
    "other_frame_rate": "{game} ticks its clock at {ticked:g} frames a second, but its Adapter's frame_rate "
    "is {stated:g}. Seconds, timers and players' reaction times are then wrong. Set frame_rate = {ticked:g}.",
    "mouse_unused": "{game} reads the mouse, but no action moves or clicks it, so it stays at (0, 0). If the "
    "mouse is part of play, add entries such as [(200, 300), pygame.BUTTON_LEFT] to the Adapter's keys.",
    "unrepeatable": "{game}{bot:played_by} plays differently each time under the same seed: it ignores its "
    "seed, or keeps something from earlier episodes. Values are not compared on the same levels, episodes "
    "cannot be replayed, a value with no effect cannot be noticed, and intervals hold only if episodes do "
    "not affect each other. Draw all randomness from the generator that reset(seed=...) seeds.",
    "global_generator": "{game} ignores its seed and draws from Python's or NumPy's global generator. "
    "balance seeds those for each episode, so results repeat, but reset(seed=...) alone will not replay one.",
    "one_episode": "Every seed gives the same episode of {game}. For an agent that does not act at random, "
    "each value is then one game played many times, and has no confidence interval.",
    "imported_anew": "{game} is imported again for every episode, which may be slow: play changes something "
    "in its modules that cannot be put back, such as an iterator or another library's object. Make such "
    "things in __init__ or reset().",
    "seeding_unchecked": "It is not known whether {game} follows its seed: the trial episodes failed, the "
    "first with: {error}.",
    "other_score": "The score here is the sum of rewards, but the game also reports info.{key}. If that is "
    "its real score, add --score info.{key}.",
    "resets_itself": "Scores mean little: {key} fell to {start:g} on the last step of every trial episode "
    "that had scored (in one, from {before:g}). {game} seems to reset itself as it ends, and to report the "
    "new game's score. Take that reset out, keep the last info under info['final_info'], or use --score "
    "return.",
    "unsolvable": "An exact search finds that a player alone cannot solve: {levels:names}.",
    "no_forecast": "The observations of {game} are pictures, categories or too many numbers to forecast, so "
    "a limited player acts on what it saw a reaction time ago, where a person would anticipate, and "
    "noise_ms does nothing. Use an agent trained under the limits: balance train --player.",
    # Of parameters
    "no_effect": "{name} has no effect: trial episodes were identical, step for step, at every value. The "
    "game may ignore it, need another setting switched on, or use a value worked out from it earlier.",
    "all_alike": "{name} has no effect: trial episodes were identical, step for step, at every value. The "
    "game may overwrite it, or use a value worked out from it earlier, since it could not be read back.",
    "values_alike": "{name} = {alike:values} gave identical trial episodes, step for step. The game may "
    "clamp or round it.",
    "setting_ignored": "Setting {name} = {value:value} has no effect: trial episodes were identical, step "
    "for step, without it. It may be ignored, or matter only rarely.",
    "value_not_kept": "The game did not keep {name} = {asked:values}: after reset it reads {held:values}. It "
    "clamps or overwrites the value, so those results may not be for the values that they are labelled with.",
    "lower_is_better": "A lower {score} is taken to be better, since the game's reward falls as it rises. If "
    "that is wrong, put `lower_is_better = false` in a game spec.",
    "set_after_making": "{name} is set as an attribute after the game is made. The constructor does not read "
    "it; if it works anything out from the same number, give it a `setter` in a game spec.",
    "read_when_made": "{name} is set as an attribute after the game is made, but the constructor has read it "
    "({place}), and what it worked out keeps its old value. Give it a `setter` in a game spec.",
    "read_on_import": "{name} is also read once, on import ({place}), and what is worked out there keeps its "
    "old value. Move that into a function.",
}
