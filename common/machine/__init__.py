"""The cores and memory of this machine or job, and compiling for it."""
