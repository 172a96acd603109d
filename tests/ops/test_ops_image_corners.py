from ops_properties import damaged_node_is_refused_or_runs, properties_of

from lanewise.plugin import operators as ops

# A fault: it accepts a distance that is not finite.
TestProperties = properties_of(
    "image_corners", exceptions={damaged_node_is_refused_or_runs: [ops.SelectCorners]}
)
