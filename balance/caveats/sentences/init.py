"""Warning messages of `balance init`, on a recorded game and on the pictures of its page."""

SENTENCES = {
    "recording_cut_short": "The recording ends early. {problem} What was played before that is kept.",
    "spec_outranks_recording": "{spec} sets {keys:names}, which the recording does not change. Delete a line "
    "to have the recording settle it.",
    "no_pictures": "Some pictures of the game are missing. {problem}",
}
