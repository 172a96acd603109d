from ops_harness import operators_of
from ops_properties import (
    damaged_node_is_refused_or_runs,
    narrow_floats_are_rounded_once,
    properties_of,
    symbolic_shapes_claim_only_what_is_true,
)

from lanewise.plugin import operators as ops

EXCEPTIONS = {
    # They take only float32, or divide in the type of the scale.
    narrow_floats_are_rounded_once: operators_of("quantize"),
    # A fault: it accepts a bool zero point.
    damaged_node_is_refused_or_runs: [ops.QuantizeLinear],
    # A fault: it refuses a table of unknown length.
    symbolic_shapes_claim_only_what_is_true: [ops.QuantizedLookup],
}

TestProperties = properties_of("quantize", EXCEPTIONS)
