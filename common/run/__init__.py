"""A training run: its schedule, its folder and what it shows."""
