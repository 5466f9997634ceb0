"""Classical planning tasks: STRIPS, read from PDDL and grounded."""
