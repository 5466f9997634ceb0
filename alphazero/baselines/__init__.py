"""The baselines of the planners: two policy gradients, and exploration by uncertainty."""
