"""Caveats about the files that are written."""

SENTENCES = {
    "name_taken": "{wanted} is another run's, or yours, so it is kept. This run's file is {path}.",
}
