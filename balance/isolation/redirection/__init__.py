"""Leading a child process's file access into its copy of the workspace. `entering` sets this up."""
