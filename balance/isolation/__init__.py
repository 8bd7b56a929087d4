"""Running the user's code so that it can harm neither the run, their files, nor the next episode.

child, family, machine, memory_guard    the child process and its limits
redirection/                            leading the child's file access into its copy of the workspace
snapshot, leftovers/                    undoing the state that an episode leaves in the user's modules
sandbox/                                a real security sandbox, for strangers' bots
linux/                                  the kernel's help for redirection and the sandbox
"""
