import dataclasses

from ops_harness import assert_same, check_examples, run, run_expansion
from ops_properties import expansion_gives_the_same, properties_of

from lanewise.plugin import operators as ops

TestProperties = properties_of("nbits", {expansion_gives_the_same: [ops.MatMulNBits]})


def test_the_expansion_of_a_product_leaves_its_input_unrounded():
    def check(example):
        op, inputs = example.node.op, example.inputs
        assert_same(run_expansion(op, inputs), run(dataclasses.replace(op, input_ranges="none"), inputs))

    check_examples(ops.MatMulNBits, check)
