"""Monte Carlo tree search on any simulator. Nothing here imports TensorFlow."""
