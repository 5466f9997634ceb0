"""Actors in other processes: spawned on this machine, or on a Ray cluster."""
