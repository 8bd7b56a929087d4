"""Running the user's code so that it cannot harm balance, the user's files or the next episode.

`child` runs the code in a child process, and `redirection` makes it use a private copy of the files.
`snapshot` undoes what an episode changed in the user's modules. `sandbox` confines untrusted bots.
"""
