"""TRPO and GPOMDP."""
