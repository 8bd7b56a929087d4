"""The sentence for each kind of caveat, by topic. `reports.caveats` fills in the facts."""
