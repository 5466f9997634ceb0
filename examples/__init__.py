"""Runnable examples of the Python API. The tests run each."""
