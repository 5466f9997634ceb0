"""Width-based planners. They know neither games nor networks, only a `Domain`."""
