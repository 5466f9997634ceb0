"""Opening a saved run, and filming its agent."""
