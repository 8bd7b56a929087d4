"""The sentence for each kind of caveat, and warning the user with it."""

import string
from collections.abc import Iterable
from typing import Any

from balance import progress
from balance.caveats import Caveat
from balance.errors import shorten
from balance.params import show

_NO_BETTER = (
    "The profile of {agent} means little: on Normal it does not clearly beat random play ({scores:mean} "
    "against {random:mean} over {episodes} episodes, where higher counts as better). "
)
SENTENCES = {
    # Of agents
    "untrained": _NO_BETTER + "Train it for longer, or use another agent.",
    "poor_bot": _NO_BETTER + "Use a better agent.",
    "ahead_on_average": "The profile of {agent} may mean little: on Normal it beats random play on average "
    "({scores:mean} against {random:mean}), but often loses to it. The game is mostly luck, or the agent is "
    "weak.",
    "too_limited": "As {player}, {agent} does not clearly beat random play on Normal ({scores:mean} against "
    "{random:mean}). Either the game is too fast for such a player, or the agent leans on reflexes that it "
    "no longer has. One trained under the limits can tell: {command}",
    "easier_for_random": "At {name} = {value:value} the game is easier than on Normal for random play "
    "({random_there:mean} against {random:mean}), yet {agent} does worse ({scores_there:mean} against "
    "{scores:mean}). That fall is the agent's limit, not difficulty.",
    "behind_scripted": "The scripted player mostly clears these levels and {agent} does not: {levels:names}. "
    "That is the agent's limit, not difficulty.",
    "other_rules": "The agent {agent} was trained on other rules ({differences:clauses}). Its scores may "
    "show that mismatch and not the game's difficulty. To train one on today's Normal: {command}",
    "other_version": "version {before}, where today's is {now}",
    "other_value": "{name} was {before:value}, Normal is {now:value}",
    "other_trace": "the games recorded when it was trained now play out differently",
    "rules_unchecked": "It is not known whether the rules have changed since {agent} was trained: no game "
    "could be recorded then, because the game crashed or did not repeat itself.",
    "trained_under_limits": "The agent {agent} learnt under the limits of {player}, and may lean on them. "
    "As another player it can do worse for that reason alone.",
    "trained_through_wrappers": "The agent {agent} was trained through {wrappers}. Unless the game spec "
    "lists the same wrappers, it sees another game than it learned.",
    "cannot_sample": "The agent {agent} has no odds to sample from, so it plays deterministically.",
    "agent_skipped": "Passing over an agent. {error}",
    "rewards_unknown": "this agent was not trained here, so its rewards are not known",
    "users_reward_terms": "it learnt from reward terms of your own",
    "replay_failed": "the game failed when its episodes were played again, with {error}",
    # Of training
    "pays_for_ending": "The recipe {recipe} pays the agent for ending its episode early. Most steps cost "
    "{step_cost:.3g} or more, which over {steps:,} steps comes to {staying_cost:.3g} as the agent weighs "
    "them, while failing at once{cause:aside} costs {failing_cost:.3g}. It may learn to die on purpose. "
    "Lower the cost of a step, or raise that of failing.",
    "recipe_unchecked": "It is not known whether the recipe {recipe} pays the agent for ending its episode "
    "early: every trial episode failed, the first with: {error}.",
    # Of games
    "real_clock": "{game} uses the real clock: {use}. Games are played here far faster than real time, so "
    "whatever it times is wrong, and waiting only slows the sweep. Count frames, or call "
    "pygame.time.get_ticks() or set_timer() from within an Adapter's start() and frame().",
    "unrepeatable": "{game}{bot:played_by} plays differently each time under the same seed: it ignores its "
    "seed, or keeps something from earlier episodes. Values are not compared on the same levels, episodes "
    "cannot be replayed, a value with no effect cannot be noticed, and intervals hold only if episodes do "
    "not affect each other. Draw all randomness from the generator that reset(seed=...) seeds.",
    "global_generator": "{game} ignores its seed and draws from Python's or NumPy's global generator. "
    "balance seeds those for each episode, so results repeat, but reset(seed=...) alone will not replay one.",
    "one_episode": "Every seed gives the same episode of {game}. For an agent that does not act at random, "
    "each value is then one game played many times, and has no confidence interval.",
    "seeding_unchecked": "It is not known whether {game} follows its seed: the trial episodes failed, the "
    "first with: {error}.",
    "other_score": "The score here is the sum of rewards, but the game also reports info.{key}. If that is "
    "its real score, add --score info.{key}.",
    "unsolvable": "An exact search finds that a player alone cannot solve: {levels:names}.",
    "no_forecast": "The observations of {game} are pictures, categories or too many numbers to forecast, so "
    "a limited player acts on what it saw a reaction time ago, where a person would anticipate, and "
    "noise_ms does nothing. Use an agent trained under the limits: balance train --player.",
    # Of parameters
    "no_effect": "{name} has no effect: trial episodes were identical, step for step, at every value. The "
    "game may ignore it, need another setting switched on, or use a value worked out from it earlier.",
    "values_alike": "{name} = {alike:values} gave identical trial episodes, step for step. The game may "
    "clamp or round it.",
    "setting_ignored": "Setting {name} = {value:value} has no effect: trial episodes were identical, step "
    "for step, without it. It may be ignored, or matter only rarely.",
    "value_not_kept": "The game did not keep {name} = {asked:values}: after reset it reads {held:values}. It "
    "clamps or overwrites the value, so those results may not be for the values that they are labelled with.",
    "set_after_making": "{name} is set as an attribute after the game is made, so anything that the "
    "constructor worked out from it keeps its old value. If there is such a thing, give it a `setter` in a "
    "game spec.",
    "read_on_import": "{name} is also read once, on import ({place}), and what is worked out there keeps its "
    "old value. Move that into a function, or sweep it too.",
    # Of players. All but the first complete "The player is ..."
    "not_calibrated": "The {players:players_are} {reason}. Such scores show trends, not what your own "
    "players will score; `balance calibrate` fits a player to a playtest.",
    "never_fitted": "uncalibrated",
    "limits_changed": "uncalibrated, since its limits are no longer the fitted ones",
    "fitted_on_other_game": "uncalibrated for {game}, since it was fitted on {fitted_on}",
    "fitted_with_other_agent": "uncalibrated for any agent but the {agent} that it was fitted with",
    "poor_fit": "poorly calibrated, since no limits reproduced {playtest}",
    "fitted": "calibrated to {games:,} games in {playtest}",
    # Of playtests, tournaments and studies
    "unused_columns": "These columns of {path} are not used: {columns:names}.",
    "testers_differ": "Different testers played different values, so their skill is mixed up with the game's "
    "difficulty. Have each play all values, or fit one with --tester.",
    "games_cut_short": "{games} games were cut short, so the people's means are less sure.",
    "people_beat_agent": "No limits reproduce this playtest, so do not rely on this player. The people score "
    "more than {agent} can under any limits; try a better agent.",
    "people_unlike_agent": "No limits reproduce this playtest, so do not rely on this player. They may "
    "differ from the agent in strategy, or have learnt as they played.",
    "failed_validation": "{entrant} failed its validation match, and forfeits: {reason}.",
    "entrant_changed": "{entrant} has changed since it last played, and keeps its place on the ladder.",
    "forfeited_some": "{entrant} forfeited {games:,} games, the first for: {reason}.",
    "forfeited_rest": "{entrant} forfeited {games:,} games, and then all the rest, the first for: {reason}.",
    "more_than_art": "The same actions score differently in some scenes, so more than the art changes.",
    # Of a run
    "episodes_failed": "{failed:,} of {episodes:,} episodes failed and are left out, which shifts the answer "
    "if long games fail more often than short ones. A sweep shows why.",
    "not_stored": "Work cannot be stored in {folder} ({reason}), so it could not be resumed.",
}
_FORMATS: dict[str, Any] = {
    "value": show,
    "values": lambda values: shorten(", ".join(map(show, values)), 100),
    "names": lambda names: shorten(", ".join(names), 200),
    "mean": lambda scores: f"{scores.mean():,.4g}" if len(scores) else "no score",
    "clauses": lambda caveats: "; ".join(map(sentence, caveats)),
    "aside": lambda text: f" ('{text}')" if text else "",
    "played_by": lambda bot: f", played by {bot}," if bot else "",
    "players_are": lambda names: (
        f"players {', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"player {names[0]} is"
    ),
}


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        return sentence(value) if isinstance(value, Caveat) else format(value, format_spec)


def sentence(caveat: Caveat | None) -> str:
    """The caveat in words; empty if there is none."""
    return _Formatter().format(SENTENCES[caveat.kind], **caveat.facts) if caveat else ""


def sentences(caveats: Iterable[Caveat]) -> list[str]:
    """Each caveat in words."""
    return list(map(sentence, caveats))


def warn(*caveats: Caveat) -> None:
    """Warn the user of each caveat that they have not been told yet."""
    for caveat in caveats:
        if not caveat.is_told:
            caveat.is_told = True
            progress.listener().warn(sentence(caveat))
