"""Off-policy value learning: what the Q-learning and actor-critic papers share."""
