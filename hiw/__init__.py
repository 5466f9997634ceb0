"""Hierarchical width-based planning and learning (Junyent, Gómez and Jonsson, ICAPS 2021)."""
