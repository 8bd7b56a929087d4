"""Redirecting a child process's file access to a private copy of the user's files. Start at `entering`."""
