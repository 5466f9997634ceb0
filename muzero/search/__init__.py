"""MuZero's search, for use with a model of your own."""
