"""Many runs as one result: reading, grouping, intervals, tables and figures."""
