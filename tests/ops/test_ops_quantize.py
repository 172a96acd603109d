from ops_harness import operators_of
from ops_properties import narrow_floats_are_rounded_once, properties_of

# These take only float32, or divide in the type of their scale.
TestProperties = properties_of("quantize", {narrow_floats_are_rounded_once: operators_of("quantize")})
