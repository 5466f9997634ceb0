"""Classical planning tasks: typed STRIPS, read from PDDL and grounded."""
