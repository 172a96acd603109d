"""Image operators, one kernel each."""
