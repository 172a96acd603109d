"""Sessions give what a model gives when its caller hands the state back, and keep it through failures."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise.plugin import BoundSession

HEADS, SIZE, WORDS = 2, 8, 10
TABLE = np.random.default_rng(0).standard_normal((WORDS, HEADS * SIZE), np.float32)


def decoder(spelling="plain"):
    """Appends its tokens to a cache and reads all of it. `pick` is an index that is checked last of all."""
    graph = lw.Graph()
    ids, pick = graph.input("ids", ("batch", "new"), "int64"), graph.input("pick", (1,), "int64")
    past = graph.input("past.0", ("batch", HEADS, "old", SIZE))
    new = ops.reshape(ops.gather(TABLE, ids), [0, 0, HEADS, SIZE]).transpose(0, 2, 1, 3)
    if spelling == "views":
        longer = ops.concat([ops.unsqueeze(past, [2]), ops.unsqueeze(new, [2])], axis=3)
        present = ops.squeeze(longer, [2])
    elif spelling == "window":
        present = ops.concat([past, new], axis=2)[:, :, -5:]
    else:
        present = ops.concat([past, new], axis=2)
    read = ops.reshape(present, [-1]) if spelling == "flattened" else present.transpose(0, 2, 1, 3)
    graph.output("present.0", present)
    graph.output("y", ops.gather(ops.reshape(ops.cumsum(ops.reshape(read, [-1]), 0), [-1]), pick))
    return graph


def accumulator(shape=("batch", 3)):
    graph = lw.Graph()
    total = graph.input("total", shape) + graph.input("x", shape)
    graph.output("y", total * 2)
    graph.output("sum", total)
    return graph


def prompts(seed, count=70, batch=2):
    rng = np.random.default_rng(seed)
    return [rng.integers(WORDS, size=(batch, 1 if step else 3)) for step in range(count)]


def by_hand(model, steps):
    past, results = np.zeros((len(steps[0]), HEADS, 0, SIZE), np.float32), []
    for ids in steps:
        past, y = model(ids, [-1], past)
        results.append(y)
    return results, past


def appends_in_place(session):
    return all(session._runner._last_plan.rooms)


@pytest.fixture(scope="module")
def model():
    return lw.compile(decoder(), threads=1)


@pytest.mark.parametrize(
    ("spelling", "backend", "in_place"),
    [
        ("plain", "neon", True),
        ("views", "neon", True),
        ("flattened", "neon", False),
        ("window", "neon", False),
        ("plain", "ref", False),
    ],
)
def test_a_cache_grows_as_it_does_when_it_is_handed_back(spelling, backend, in_place):
    model = lw.compile(decoder(spelling), backends=list({backend: 0, "ref": 0}), threads=1)
    steps, session = prompts(0, 70 if in_place else 8), model.session()
    expected, past = by_hand(model, steps)
    np.testing.assert_array_equal([session(ids, [-1]) for ids in steps], expected)
    np.testing.assert_array_equal(session.state["past.0"], past, strict=True)
    assert appends_in_place(session) == in_place


def test_one_template_serves_every_token_and_the_cache_moves_only_as_it_doubles():
    graph = lw.Graph()
    past, new = graph.input("past.0", (1, 2, None, 4)), graph.input("new", (1, 2, 1, 4))
    graph.output("present.0", ops.concat([past, new], axis=2))
    session, addresses = lw.compile(graph).session(), []
    for step in range(600):
        assert session(np.full((1, 2, 1, 4), step, np.float32)) == ()
        addresses.append(session._runner.state.memories[0].ctypes.data)
    assert list(np.flatnonzero(np.diff(addresses)) + 2) == [64, 128, 256, 512]
    assert session._runner._stage.history.planned == 3  # For a past of 0, of 1, and of any more.
    np.testing.assert_array_equal(session.state["past.0"][0, 1, :, 3], np.arange(600))


def test_state_is_a_copy_to_go_back_to(model):
    session, steps = model.session(), prompts(1, 6)
    at_first, expected = session.state, by_hand(model, steps)[0]
    for ids in steps[:3]:
        session(ids, [-1])
    saved = session.state
    for _ in range(2):
        np.testing.assert_array_equal([session(ids, [-1]) for ids in steps[3:]], expected[3:])
        session.state["past.0"].fill(0)
        session.state = saved
    session.state = at_first
    assert session.run({"pick": [-1], "ids": steps[0]}) == {"y": expected[0]}
    session.reset()
    session(np.zeros((5, 2), np.int64), [0])
    assert session.state["past.0"].shape == (5, HEADS, 2, SIZE)


@pytest.mark.parametrize("done", [0, 3])
def test_a_call_that_fails_leaves_the_state(done):
    model = lw.compile(decoder(), threads=1, limits={"memory_bytes": 100_000})
    session, steps = model.session(), prompts(2, 5)
    results = [session(ids, [-1]) for ids in steps[:done]]
    for given, cause in [
        ({"ids": steps[1], "pick": [10**6]}, "1000000 is out of range"),
        ({"ids": [[WORDS]] * 2, "pick": [0]}, "out of range"),
        ({"ids": np.zeros((2, 5000), np.int64), "pick": [0]}, "memory_bytes limit"),
        ({"ids": [1], "pick": [0]}, "'ids' must have shape"),
        ({"ids": steps[1]}, "'pick' is missing"),
        ({"ids": steps[1], "pick": [0], "past.0": 0}, "'past.0' is the session's state"),
    ]:
        with pytest.raises(lw.Error, match=cause):
            session.run(given)
    with pytest.raises(lw.InputError, match="buffer for output"):
        session.run({"ids": steps[1], "pick": [0]}, out={"y": np.zeros(2, np.float32)})
    results += [session(ids, [-1]) for ids in steps[done:]]
    np.testing.assert_array_equal(results, by_hand(model, steps)[0])


def test_sessions_on_threads_give_what_each_gives_alone(model):
    def talk(seed):
        session = model.session()
        return [session(ids, [-1]) for ids in prompts(seed, batch=2 + seed % 2)]

    with ThreadPoolExecutor(8) as pool:
        for seed, results in enumerate(pool.map(talk, range(8))):
            np.testing.assert_array_equal(results, by_hand(model, prompts(seed, batch=2 + seed % 2))[0])


def test_one_session_takes_its_calls_one_at_a_time():
    session = lw.compile(accumulator((3,))).session(state={"total": "sum"})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(session, np.ones((400, 3), np.float32)))
    assert sorted(y[0] for y in results) == list(range(2, 802, 2))


def test_declared_pairs_survive_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "decoder.lw")
    steps = prompts(3, 2)
    for copy in (lw.compile(tmp_path / "decoder.lw"), pickle.loads(pickle.dumps(model))):
        session = copy.session()
        np.testing.assert_array_equal([session(ids, [-1]) for ids in steps], by_hand(model, steps)[0])


@pytest.mark.parametrize("shape", [("batch", 3), (None, 3), (2, 3)])
@pytest.mark.parametrize("backend", ["neon", "ref"])
def test_repeated_runs_leave_their_results_to_the_caller(shape, backend):
    session = lw.compile(accumulator(shape), backends=[backend]).session(state={"total": "sum"})
    x = np.ones((3, 2), np.float32).T
    results = [session(x) for _ in range(5)]
    assert session._runner._now[1] is not None
    with pytest.raises(lw.InputError):
        session(np.ones((2, 4), np.float32))
    results += [session.run({"x": x}, out={"y": np.empty_like(x)})["y"], session(x.tolist()), session(x)]
    assert [y[1, 2] for y in results] == list(range(2, 18, 2))
    np.testing.assert_array_equal(session.state["total"], 8 * x)


def test_a_bound_session_runs_on_what_its_buffers_hold():
    session, x = BoundSession(lw.compile(accumulator((3,))), {"total": "sum"}), np.zeros(3, np.float32)
    session.bind([x])
    results = []
    for step in range(6):
        x.fill(step)
        results.append(session.invoke()[0][0])
    assert results == [0, 2, 6, 12, 20, 30] and session.state["total"][0] == 15


def test_an_empty_output_leaves_its_state_and_a_branch_may_append():
    graph = lw.Graph()
    x, goes_on = graph.input("x", (2, "length")), graph.input("goes_on", (), "bool")
    grown, kept = graph.input("past.grown", (2, "old")), graph.input("past.kept", (2, "length"))
    longer, remembered, y = ops.if_(
        goes_on,
        x,
        grown,
        kept,
        then_branch=lambda x, grown, kept: (ops.concat([grown, x], axis=1), x[:0], kept + x),
        else_branch=lambda x, grown, kept: (x + 0, x * 10, x + 0),
    )
    for name, value in {"present.grown": longer, "present.kept": remembered, "y": y}.items():
        graph.output(name, value)
    session = lw.compile(graph).session()
    results = [session(np.full((2, 3), step + 1, np.float32), step > 0)[0, 0] for step in range(5)]
    assert results == [1, 12, 13, 14, 15]
    assert session._runner._last_plan.rooms[0]
    np.testing.assert_array_equal(session.state["past.grown"][1], np.repeat([1, 2, 3, 4, 5], 3))


def test_state_that_is_sized_by_data():
    graph = lw.Graph()
    both = ops.concat([graph.input("seen", ("count",)), graph.input("x", (2,))], axis=0)
    graph.output("positive", ops.compress(both, both > 0))
    session = lw.compile(graph).session(state={"seen": "positive"})
    for x in ([-1, -2], [3, -4], [5, 6]):
        session(x)
    assert session.state["seen"].tolist() == [3, 5, 6]


@pytest.mark.parametrize("fails_later", [False, True])
def test_a_cache_of_fixed_size_is_overwritten_only_if_nothing_can_fail_afterwards(fails_later):
    graph = lw.Graph()
    at, x = graph.input("at", (1,), "int64"), graph.input("x", (1, 1, 64))
    present = ops.tensor_scatter(graph.input("past.0", (1, 512, 64)), x, at)
    graph.output("present.0", present)
    graph.output("y", ops.gather(present[:, :4], at, axis=1) if fails_later else present[:, :4])
    session, ones = lw.compile(graph).session(), np.ones((1, 1, 64), np.float32)
    for position in range(4):
        session([position], ones * position)
    with pytest.raises(lw.InputError, match="out of range"):
        session([4 if fails_later else 512], ones)
    assert session.state["past.0"][0, :6, 0].tolist() == [0, 1, 2, 3, 0, 0]
    assert appends_in_place(session) != fails_later


def test_a_cache_without_labels_is_not_taken_for_a_batch():
    graph = lw.Graph()
    present = ops.concat([graph.input("past.0", (None,)), graph.input("x", (None,))], axis=0)
    graph.output("y", present * graph.input("mask", (None,)))
    graph.output("present.0", present)
    session = lw.compile(graph).session()
    with pytest.raises(lw.InputError, match="do not fit"):
        session([1, 2], [1] * 4)  # It would suit a past of 2.
    assert session([1, 2], [1] * 2).tolist() == [1, 2]


def test_a_batch_whose_label_is_its_own_is_found_by_trying():
    graph = lw.Graph()
    past, x = graph.input("past.0", ("s0", "s1")), graph.input("x", ("s2", "s3"))
    graph.output("present.0", ops.concat([past, x], axis=1))
    session = lw.compile(graph).session()
    for _ in range(2):
        session([[1], [2], [3]])
    assert session.state["past.0"].tolist() == [[1, 1], [2, 2], [3, 3]]


def test_a_size_that_is_labelled_as_a_sum_is_checked():
    graph = lw.Graph()
    past, new = graph.input("past.0", ("old",)), graph.input("x", ("new",))
    graph.output("y", graph.input("mask", ("old + new",)) + 1)
    graph.output("present.0", ops.concat([past, new], axis=0))
    session = lw.compile(graph).session()
    session([1, 2], [1, 1])
    with pytest.raises(lw.InputError, match=r"'mask' has the size 4 on axis 0, but old \+ new is 2 \+ 1"):
        session([3], [1] * 4)
    assert len(session([3], [1] * 3)) == 3


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (["past.0"], "must be a dict"),
        ({"past": "present.0"}, "unknown input 'past'"),
        ({"past.0": "present"}, "unknown output 'present'"),
        ({"past.0": "y"}, "'y' .* cannot replace input 'past.0'"),
        ({"pick": "y"}, "cannot replace input 'pick' int64"),
    ],
)
def test_pairs_are_checked(model, state, cause):
    with pytest.raises(lw.InputError, match=cause):
        model.session(state=state)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (None, "must be a dict"),
        ({}, "'past.0' is missing"),
        ({"ids": 0}, "unknown state 'ids'"),
        ({"past.0": np.zeros((1, HEADS, 1, SIZE))}, "must be float32"),
        ({"past.0": np.zeros((1, 3), np.float32)}, "'past.0' must have shape"),
    ],
)
def test_assigned_state_is_checked(model, state, cause):
    with pytest.raises(lw.InputError, match=cause):
        model.session().state = state


def test_a_constant_index_that_fails_after_a_write_leaves_a_fixed_cache_alone():
    graph = lw.Graph()
    token, position = graph.input("token", (1, 1, 64)), graph.input("position", (1,), "int64")
    written = ops.tensor_scatter(graph.input("cache", (1, 512, 64)), token, position)
    graph.output("next", written)
    graph.output("y", ops.gather(graph.input("rows", ("n", 8)) + written.sum(), np.array([0, 5])))
    session, ones = lw.compile(graph).session(state={"cache": "next"}), np.ones((1, 1, 64), np.float32)
    session.run({"token": ones, "position": [0], "rows": np.zeros((8, 8), np.float32)})
    with pytest.raises(lw.InputError):
        session.run({"token": ones, "position": [1], "rows": np.zeros((3, 8), np.float32)})
    assert session.state["cache"].sum() == 64
