"""The intermediate representation: types, values, operators, nodes and programs."""
