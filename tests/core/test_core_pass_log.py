"""Passes can be seen: `explain` tells what each did, and the tests' validation names one that is broken."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from core_fakes import FakeBackend
from core_graphs import graph_of, randoms, value
from tests.graph_validation import BrokenPass

import lanewise as lw
from lanewise import ops
from lanewise._passes import pipeline
from lanewise.plugin import Decline, Node, Pass, Program, operators, rewrite, rule, run_passes


def swish(x):
    return x * ops.sigmoid(x)


def rules_of(model):
    return [(it.pass_name, it.rule, it.op, it.declined) for it in model.explain(passes=True).rules]


def with_passes(install, *passes):
    install(FakeBackend("npu", rewrite=lambda subgraph: run_passes(subgraph, passes, None)))
    return lw.compile(graph_of(lambda x: ops.abs(ops.neg(ops.sin(x))), x=(2, 3)), backends=["npu", "ref"])


def applying(*rules, **options):
    return Pass("own", lambda program, _: rewrite(program, rules, **options))


def test_the_passes_are_shown_in_order_and_only_when_asked():
    model = lw.compile(graph_of(swish, x=(4,)), backends=["ref"])
    plain, report = model.explain(), model.explain(passes=True)
    assert not plain.passes and not plain.rules and "gated_activation" not in repr(plain)
    assert list(report.passes) == [
        *(it.name for it in (*pipeline.NEUTRAL, *pipeline.LOWERING)),
        "backend/ref",
    ]
    assert [name for name, outcome in report.passes.items() if outcome != "unchanged"] == ["patterns"]
    assert [(it.pass_name, it.rule, it.node) for it in report.rules] == [
        ("patterns", "gated_activation", "mul_1")
    ]
    assert repr(report).startswith(repr(plain)) and "gated_activation" in repr(report)


def test_a_name_stays_text():
    network = graph_of(swish, x=(4,)).to_network()
    network.program.nodes[-1].name = "\x1b[2J\n"
    report = lw.compile(network, backends=["ref"]).explain(passes=True)
    assert report.rules[0].node == "\x1b[2J\n" and "\x1b" not in repr(report)


def test_a_saved_model_says_which_passes_ran_before():
    graph = graph_of(lambda x: swish(x @ randoms(4, 4)), x=(2, 4))
    model = pickle.loads(pickle.dumps(lw.compile(graph, backends=["neon"])))
    passes = model.explain(passes=True).passes
    earlier = [name for name, outcome in passes.items() if outcome == "ran before saving"]
    assert earlier == [it.name for it in pipeline.NEUTRAL]
    assert rules_of(model) == [("backend/neon/epilogues", "fuse_epilogue", "Swish", None)]


def test_the_rules_of_a_subgraph_are_shown():
    def formula(x):
        return ops.if_(x.sum() > 0, x, then_branch=swish, else_branch=ops.neg)

    model = lw.compile(graph_of(formula, x=(4,)), backends=["ref"])
    assert rules_of(model) == [("patterns", "gated_activation", "Mul", None)]


@rule(operators.Sin)
def leave_sin(node, graph):
    return Decline("not today")


@rule(operators.Neg)
def drop_neg(node, graph):
    return node.inputs[0]


@rule(operators.Sin)
def sin_to_cos(node, graph):
    return graph.add(operators.Cos(), *node.inputs)


@rule(operators.Neg)
def skip_sin(node, graph):
    sin = graph.producer(node.inputs[0], operators.Sin)
    return sin and graph.add(node.op, *sin.inputs)


def test_a_decline_is_shown_once_however_many_sweeps_there_are(install):
    assert rules_of(with_passes(install, applying(leave_sin, drop_neg))) == [
        ("backend/npu/own", "drop_neg", "Neg", None),
        ("backend/npu/own", "leave_sin", "Sin", "not today"),
    ]


@pytest.mark.parametrize("later", [sin_to_cos, skip_sin], ids=lambda it: it.name)
@pytest.mark.parametrize("where", ["in the only sweep", "in the same pass", "in the next pass"])
def test_a_decline_is_not_shown_for_a_node_that_was_then_rewritten(install, later, where):
    passes = {
        "in the only sweep": [applying(leave_sin, later, sweeps=1)],
        "in the same pass": [applying(leave_sin, later)],
        "in the next pass": [applying(leave_sin), applying(later)],
    }
    assert [it[1] for it in rules_of(with_passes(install, *passes[where]))] == [later.name]


def test_a_rule_that_fires_once_float16_is_widened_did_not_decline():
    filters, scale = (np.float16(randoms(*shape)) for shape in [(2, 2, 1, 1), (2, 1, 1)])
    graph = graph_of(lambda x: ops.conv(x, filters) * scale, "float16", x=(1, 2, 3, 3))
    assert rules_of(lw.compile(graph, backends=["ref"])) == [("float16", "fold_scale_or_shift", "Mul", None)]


def test_the_rewrites_of_a_backend_that_failed_are_not_shown(install):
    model = with_passes(install, applying(drop_neg), Pass("faulty", lambda program, _: 1 / 0))
    passes = model.explain(passes=True).passes
    assert (passes["backend/npu"], passes["backend/npu/faulty"], rules_of(model)) == ("failed", "failed", [])


def test_threads_that_compile_at_once_keep_their_own_logs(install):
    together = threading.Barrier(4, timeout=60)

    @rule(operators.Neg)
    def drop_together(node, graph):
        together.wait()
        return node.inputs[0]

    def nodes_dropped(sines):
        def formula(x):
            for _ in range(sines):
                x = ops.sin(x)
            return ops.abs(ops.neg(ops.cos(ops.neg(x))))

        report = lw.compile(graph_of(formula, x=(2,)), backends=["npu"]).explain(passes=True)
        return [it.node for it in report.rules]

    install(FakeBackend("npu", rewrite=lambda subgraph: rewrite(subgraph, [drop_together])))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(nodes_dropped, range(4))) == [[f"neg_{at}", f"neg_{at + 2}"] for at in range(4)]


def last_giving(nodes, dtype, shape):
    output = value(dtype, shape)
    return [*nodes[:-1], Node(nodes[-1].op, nodes[-1].inputs, [output])], output


def cast_of(nodes):
    output = value("float64", (2, 3))
    return [*nodes, Node(operators.Cast(output.dtype), nodes[-1].outputs, [output])], output


def adding_a_vector(nodes):
    inputs = [nodes[-1].inputs[0], lw.plugin.Value.of(randoms(5))]
    return [*nodes[:-1], Node(operators.Add(), inputs, nodes[-1].outputs)], nodes[-1].output


BREAKS = {
    "is not defined before it": lambda nodes: (nodes[::-1], nodes[-1].output),
    "a second time": lambda nodes: ([*nodes, nodes[0]], nodes[-1].output),
    "nothing defines the output": lambda nodes: (nodes[:-1], nodes[-1].output),
    r"gives int32\[2,3\], not float32\[2,3\]": lambda nodes: last_giving(nodes, "int32", (2, 3)),
    r"gives float32\[3,2\], not float32\[2,3\]": lambda nodes: last_giving(nodes, "float32", (3, 2)),
    "breaks its operator's rules": adding_a_vector,
    "the outputs were": cast_of,
}


def breaking(fault):
    def run(program, _):
        nodes, output = BREAKS[fault](program.nodes)
        return Program(program.inputs, tuple(nodes), (output,))

    return Pass("broken", run)


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_pass_of_a_backend_is_named(install, fault):
    with pytest.raises(BrokenPass, match=f"after the pass backend/npu/broken, .*{fault}"):
        with_passes(install, breaking(fault))


def test_a_broken_pass_of_core_is_named(monkeypatch):
    monkeypatch.setattr(pipeline, "NEUTRAL", [*pipeline.NEUTRAL, breaking("a second time")])
    with pytest.raises(BrokenPass, match="after the pass broken, "):
        lw.compile(graph_of(ops.sin, x=(2, 3)))
