"""Everything that is not a paper: flags, run folders, games, replay and networks."""
