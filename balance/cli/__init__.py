"""The command line: parse the flags, call the function of the same name in `balance.api`, print."""
