"""Running the user's code: in a process of its own, and with nothing left over between episodes."""
