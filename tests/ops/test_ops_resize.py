import numpy as np
from ops_harness import assert_same, run, run_expansion
from ops_properties import expansion_gives_the_same, properties_of

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

TestProperties = properties_of("resize", {expansion_gives_the_same: [ops.Resize]})


def test_the_retired_coordinates_of_tensorflow_expand_to_the_same():
    op = ops.Resize("nearest", "tf_half_pixel_for_nn", "floor")
    for size in range(1, 20):
        inputs = [Value.of(np.arange(6)), None, None, Value.of([size])]
        assert_same(run_expansion(op, inputs), run(op, inputs))
