from ops_properties import expansion_gives_the_same, narrow_floats_are_rounded_once, properties_of

from lanewise.plugin import operators as ops

DYNAMIC = [ops.DynamicConv, ops.DynamicMatMul]
EXCEPTIONS = {
    # Their expansions leave the data in float32, and so round less.
    expansion_gives_the_same: DYNAMIC,
    # Their scales are float32.
    narrow_floats_are_rounded_once: [*DYNAMIC, ops.IntegerAveragePool, ops.QLinearConv, ops.QLinearMatMul],
}

TestProperties = properties_of("integer", EXCEPTIONS)
