"""Warning messages about failed episodes, progress saved for resuming a run, and output files."""

SENTENCES = {
    "episodes_failed_with": "{failed:,} of {episodes:,} episodes failed and are left out, the first with: "
    "{error}",
    "more_than_art": "The same actions score differently in some scenes, so more than the art changes.",
    "episodes_failed": "{failed:,} of {episodes:,} episodes failed and are left out, which shifts the answer "
    "if long games fail more often than short ones. A sweep shows why.",
    "files_unlisted": "{folder} has no list of the files that it was made from, so an earlier edit to one, "
    "such as {file}, may go unnoticed. If there was any, start again with another --out.",
    "not_stored": "Work cannot be stored in {folder} ({reason}), so it could not be resumed.",
    "name_taken": "{wanted} is another run's, or yours, so it is kept. This run's file is {path}.",
}
