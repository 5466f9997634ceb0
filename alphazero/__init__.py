"""Single-player AlphaZero, the particle planners, and their baselines."""
