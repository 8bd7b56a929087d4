"""Caveats about players, levels and playtests."""

_LEFT_OUT = "{path}: left out {rows:,} of its rows (line {lines:values})"
_COUNTED = "{path}: counted {rows:,} of its rows (line {lines:values})"

SENTENCES = {
    # Of players. All but the first complete "The player is ..."
    "not_calibrated": "The {players:players_are} {reason}. Such scores show trends, not what your own "
    "players will score; `balance calibrate` fits a player to a playtest.",
    "skill_not_fitted": "The {players:players_are} a budget of search and a rate of slips, fitted to nobody. "
    "Such scores show how much skill pays, not what your own players will score.",
    "never_fitted": "uncalibrated",
    "limits_changed": "uncalibrated, since its limits are no longer the fitted ones",
    "fitted_on_other_game": "uncalibrated for {game}, since it was fitted on {fitted_on}",
    "fitted_with_other_agent": "uncalibrated for any agent but the {agent} that it was fitted with",
    "poor_fit": "poorly calibrated, since the fit to {playtest} did not hold",
    "fitted": "calibrated to {games:,} games in {playtest}",
    # Of levels
    "empty_line_is_row": "{path}: the empty line {lines:values} is read as a row of empty tiles. If it is "
    "only a gap in the file, remove it; if it is a row, draw it with dots.",
    "empty_line_skipped": "{path}: the empty line {lines:values} is passed over. If it is a row, draw it "
    "with dots; if not, remove it.",
    # Of populations
    "no_better_than_mean": "This fit predicts a level no better than guessing the mean pass rate. "
    "Try more levels, more attempts at each, or an agent that plays more as people do.",
    "few_attempts": "Most levels have under 5 attempts, which is too few to go by. About 50 each is good.",
    "people_beat_grades": "People win more often than the agent does at any grade of skill. A better agent "
    "may predict them better.",
    "levels_unsolvable": "These levels cannot be won: {levels:names}.",
    "won_though_unsolvable": "People won levels that cannot be won here, so they played another game or "
    "other levels: {levels:names}. Correct their values, or remove them.",
    "levels_failing": "Too many episodes failed for these levels' rates to be known: {levels:names}. Fix the "
    "game, or remove them.",
    "fit_in_doubt": "The population's fit did not hold. {reason}",
    "rules_changed": "Most of the levels that people played no longer play as they did, so the fit is of "
    "another game. Calibrate again, on attempts made under today's rules.",
    "no_level_supported": "None of these levels is like those that people played, and won by a simulated "
    "player. Have people play some of them, and calibrate again.",
    "levels_never_won": "No simulated player won these levels, so they may be much harder than predicted, "
    "or impossible: {levels:names}.",
    "levels_failed": "Some episodes failed, and are left out, on these levels: {levels:names}. The first: "
    "{error}.",
    "levels_unlike_known": "These levels are unlike any that people played, so their predictions may be "
    "further off than their intervals say: {levels:names}.",
    "levels_changed": "These levels no longer play as they did when people were fitted, so people's attempts "
    "at them are not counted: {levels:names}. If the game's rules have changed, calibrate again.",
    # Of playtests
    "unused_columns": "These columns of {path} are not used: {columns:names}.",
    "total_rows": f"{_LEFT_OUT} as totals, means or the like.",
    "remark_rows": f"{_LEFT_OUT} as comments, which start with #.",
    "repeated_headers": f"{_LEFT_OUT} as repeats of the header.",
    "rows_above_header": f"{_LEFT_OUT} for standing above the header. Move any game beneath it, "
    "and remove the rest.",
    "rows_of_other_games": f"{_LEFT_OUT} for being of another game: {{names:names}}.",
    "unfinished_rows": f"{_LEFT_OUT} as games that were not played to their end.",
    "unplayed_rows": f"{_LEFT_OUT} for having no attempts.",
    "rows_not_drawn": f"{_LEFT_OUT} for having values that no chart shows.",
    "rows_of_other_levels": f"{_LEFT_OUT} for levels that are not in the sweep: {{names:names}}.",
    "other_events": f"{_LEFT_OUT} as events that neither start nor end a level: {{names:names}}.",
    "possibly_other_game": f"{_COUNTED} of {{names:names}}, which may be another game. Give those rows this "
    "game's name, or remove them.",
    "possible_totals": f"{_COUNTED} that may be totals or means. Remove any that is one; "
    "move any other up among the games, under a name that is no total's.",
    "taken_as_games": f"{_COUNTED} as games, though they equal a maximum, mean or the like of other rows. "
    "Remove any that is not a game.",
    "possible_remarks": f"{_COUNTED} that start with #. Start a comment with # and a space, and "
    "a name without #.",
    "taken_as_this_game": f"{_COUNTED} by taking {{names:names}} to be this game.",
    "testers_differ": "Different testers played different values, so their skill is mixed up with the game's "
    "difficulty. Have each play all values, or fit one with --tester.",
    "games_cut_short": "{games} games were cut short, too many to leave out or to fill in. Have "
    "people play their games to the end, or at harder values.",
    "people_beat_agent": "No limits reproduce this playtest. The people score "
    "more than {agent} can under any limits; try a better agent.",
    "people_unlike_agent": "No limits reproduce this playtest. The people may differ from the agent in "
    "strategy, or have learnt as they played. Try another agent, or leave out their first games.",
}
