"""Networks and what trains and runs them."""
