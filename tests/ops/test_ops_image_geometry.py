from ops_properties import damaged_node_is_refused_or_runs, properties_of

from lanewise.plugin import operators as ops

# A fault: these accept a size that does not have two sides.
TestProperties = properties_of(
    "image_geometry", exceptions={damaged_node_is_refused_or_runs: [ops.ResizeImage, ops.WarpAffine]}
)
