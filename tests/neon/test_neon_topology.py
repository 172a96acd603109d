"""What the backend makes of the system's account of its cores, and of the option that names some."""

import os
import pickle

import neon_boards as boards
import numpy as np
import pytest

import lanewise as lw
from lanewise.plugin import Settings
from lanewise_neon import _device, _placement, _topology


@pytest.fixture
def device_on(monkeypatch, tmp_path):
    def device_on(system, allowed, **options):
        topology = boards.topology_of(system, tmp_path) if isinstance(system, dict) else system
        for module in (_device, _placement):
            monkeypatch.setattr(module, "topology", lambda: topology)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed))
        monkeypatch.setattr(_device, "_level2_bytes", lambda: 0)
        return _device.Device(Settings(threads=64, options=options))

    return device_on


def facts(device):
    """Its threads, the slow cores, and KiB of cache."""
    slow = device.placement.native.slow.words[0]
    return device.threads, [core for core in range(64) if slow >> core & 1], device.level2_bytes >> 10


@pytest.mark.parametrize(
    ("board", "allowed", "options", "expected"),
    [
        (boards.RASPBERRY_PI_5, range(4), {}, (4, [], 512)),
        (boards.RASPBERRY_PI_4, range(4), {}, (4, [], 256)),
        (boards.RK3588, range(8), {}, (8, [0, 1, 2, 3], 512)),
        (boards.RK3588, range(4), {}, (4, [], 128)),
        (boards.RK3588, range(8), {"cores": [1, 0, 1]}, (2, [], 128)),
        (boards.RK3588, range(8), {"cores": (3, 7)}, (2, [0, 1, 2, 3], 512)),
    ],
)
def test_boards(device_on, board, allowed, options, expected):
    assert facts(device_on(boards.files_of(board), allowed, **options)) == expected


@pytest.mark.parametrize(
    ("board", "allowed", "schedule"),
    [
        (boards.RASPBERRY_PI_3, range(4), "a53"),
        (boards.RASPBERRY_PI_5, range(4), None),
        (boards.RK3588, range(8), None),
        (boards.RK3588, range(4), "a55"),
    ],
)
def test_the_fastest_core_picks_the_order_of_the_tiles(device_on, board, allowed, schedule):
    assert device_on(boards.files_of(board), allowed).schedule == schedule


def test_a_system_that_says_nothing(device_on):
    assert facts(device_on({}, range(3))) == (3, [], 512)


def test_caches_without_a_size(device_on):
    files = {name: text for name, text in boards.files_of(boards.RK3588).items() if "size" not in name}
    assert facts(device_on(files, range(4))) == (4, [], 512)


def test_intels_efficiency_cores_and_hyperthreads(device_on):
    first = {
        "topology/thread_siblings_list": "0-1",
        "cache/index2/level": 2,
        "cache/index2/size": "1280K",
        "cache/index2/shared_cpu_list": "0-1",
    }
    files = {"system/cpu/online": "0-3,5-6", "cpu_atom/cpus": "5-6"}
    files |= {f"system/cpu/cpu0/{name}": text for name, text in first.items()}
    assert facts(device_on(files, [0, 1, 2, 3, 5, 6])) == (6, [5, 6], 1280)


def test_an_apple_m1(device_on, monkeypatch):
    numbers = {
        "hw.logicalcpu": 8,
        "hw.perflevel0.logicalcpu": 4,
        "hw.perflevel0.l2cachesize": 12 << 20,
        "hw.perflevel0.cpusperl2": 4,
    }
    monkeypatch.setattr(_topology, "_sysctl", lambda name: numbers.get(name, 0))
    assert facts(device_on(_topology.MacTopology(), range(8))) == (8, [4, 5, 6, 7], 3072)


@pytest.mark.parametrize("cores", [[], 0, "0", [0.0], [True], [[0]], {0: 0}])
def test_cores_must_be_a_list_of_ints(cores):
    with pytest.raises(lw.InputError, match="'cores' must be a list of ints"):
        lw.jit(lambda x: x + x, options={"neon": {"cores": cores}})(np.ones(3, np.float32))


@pytest.mark.parametrize("core", [-1, 5000, 2**70])
def test_a_core_that_the_process_lacks_is_refused(core):
    with pytest.raises(lw.InputError, match=f"names core {core}, but this process may only use"):
        lw.jit(lambda x: x + x, options={"neon": {"cores": [core]}})(np.ones(3, np.float32))


def test_a_model_on_named_cores_pickles_and_leaves_the_caller_its_affinity():
    graph, before = lw.Graph(), os.sched_getaffinity(0)
    graph.output("y", graph.input("x", (3,), "float32") * 2)
    model = pickle.loads(pickle.dumps(lw.compile(graph, options={"neon": {"cores": [max(before)]}})))
    np.testing.assert_array_equal(model(np.ones(3, np.float32)), [2, 2, 2])
    assert os.sched_getaffinity(0) == before
