"""Caveats about players and playtests."""

SENTENCES = {
    # Of players. All but the first complete "The player is ..."
    "not_calibrated": "The {players:players_are} {reason}. Such scores show trends, not what your own "
    "players will score; `balance calibrate` fits a player to a playtest.",
    "never_fitted": "uncalibrated",
    "limits_changed": "uncalibrated, since its limits are no longer the fitted ones",
    "fitted_on_other_game": "uncalibrated for {game}, since it was fitted on {fitted_on}",
    "fitted_with_other_agent": "uncalibrated for any agent but the {agent} that it was fitted with",
    "poor_fit": "poorly calibrated, since no limits reproduced {playtest}",
    "fitted": "calibrated to {games:,} games in {playtest}",
    # Of playtests
    "unused_columns": "These columns of {path} are not used: {columns:names}.",
    "testers_differ": "Different testers played different values, so their skill is mixed up with the game's "
    "difficulty. Have each play all values, or fit one with --tester.",
    "games_cut_short": "{games} games were cut short, so the people's means are less sure.",
    "people_beat_agent": "No limits reproduce this playtest, so do not rely on this player. The people score "
    "more than {agent} can under any limits; try a better agent.",
    "people_unlike_agent": "No limits reproduce this playtest, so do not rely on this player. They may "
    "differ from the agent in strategy, or have learnt as they played.",
}
