from ops_properties import narrow_floats_are_rounded_once, properties_of

from lanewise.plugin import operators as ops

# Its operand must keep the width of the type that it is read as.
TestProperties = properties_of("bits", exceptions={narrow_floats_are_rounded_once: [ops.BitCast]})
