"""AlphaZero as Silver et al. (2018) have it: self-play in games of two players."""
