"""A `Game` made from a `Host` and the rules that were found for it: its env, its observation and its spec."""
