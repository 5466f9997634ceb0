"""Speed, measured beside peers and physical limits."""
