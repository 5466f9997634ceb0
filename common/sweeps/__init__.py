"""The cells of a sweep, and the jobs that train them."""
