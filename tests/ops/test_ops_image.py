from ops_properties import damaged_node_is_refused_or_runs, properties_of

from lanewise.plugin import operators as ops

# A fault: these accept a kernel that does not have two sides.
UNCHECKED = [ops.BoxBlur, ops.Convolve, ops.Dilate, ops.Erode, ops.GaussianBlur, ops.Median]

TestProperties = properties_of("image", exceptions={damaged_node_is_refused_or_runs: UNCHECKED})
