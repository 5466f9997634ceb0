"""MuZero (Schrittwieser et al., 2020) for one player, at sizes that learn on a laptop."""
