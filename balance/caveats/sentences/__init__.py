"""The sentence for each kind of caveat, by topic. `caveats.wording` fills in the facts."""
