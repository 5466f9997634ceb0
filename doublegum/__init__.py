"""Double Gumbel Q-learning (Hui, Courville and Bacon, 2023), and its baselines."""
