"""Once per call: finds the plan for the inputs, gives it memory, and runs it."""
