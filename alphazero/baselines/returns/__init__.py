"""Q-learning that explores by the distribution of the return, and by uncertain weights."""
