"""Games, their observations and their simulators. Nothing here imports TensorFlow."""
