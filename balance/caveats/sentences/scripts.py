"""Warning messages on what was guessed or not found in a pygame script, such as its score."""

SENTENCES = {
    "guessed": "These are guesses about {game}: {parts:clauses}. If one is wrong, correct it in {spec}.",
    "guessed_score": "the score is {score}",
    "guessed_still_score": "the score is {score}, which never rose in trial play",
    "guessed_no_score": "no score was found, so it is the seconds survived (`score = ...` names one)",
    "guessed_score_is_win": "it has no points, so the score is 1 for a win and 0 otherwise",
    "guessed_win": "it is won when {won}",
    "guessed_stage": "the stage is {stage}",
    "guessed_end": "it is over when {signs:alternatives}",
    "guessed_actions": "the controls are {presses:names}",
    "guessed_shop": "its shop sells {options:names}, for {money}",
    "shop_not_whole": "The whole shop of {game} could not be tried, so agents may lack "
    "some of what it sells. List its `options` in {spec}.",
    "guessed_start": "it is started with {steps:names}",
    "guessed_avatar": "the player is {avatar}",
    "guessed_no_avatar": "nothing drawn is the player",
    "guessed_pixels": "its things cannot be told apart, so agents see pixels",
    "ends_by_quitting": "it quits",
    "ends_with_text": 'it shows "{detail}"{unseen}',
    "ends_with_flag": "{detail} is true{unseen}",
    "ends_by_stopping": "play stops for good ({detail})",
    "ends_by_restarting": "it starts again ({detail})",
    "ends_by_freezing": "it stands still for good",
    "ends_by_losing_score": "the score goes back to its start",
    "ends_unseen": " (not seen in trial play)",
    "key_quits": "quits",
    "key_fails": "makes the game fail",
    "key_pauses": "pauses",
    "key_cheats": "cheats",
    "key_is_not_play": "is not part of play",
    "waits_for_moves": "{game} waits for each move, so reflexes do not count, and expert, casual and novice "
    "play as the perfect player does. For a weaker player, set player.slip_rate to a share of random moves.",
    "no_frame_rate": "{game} does not limit its frame rate, so its speed depends on the computer. It is "
    "played as if at 60 frames a second. Call Clock.tick in its loop.",
}
