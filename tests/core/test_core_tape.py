"""Traced sizes give the results of plain ones, and a replay either agrees or fails."""

import operator
import random

import numpy as np
import pytest

import lanewise as lw
from lanewise.plugin import Tape, hint, max_size, min_size
from lanewise_neon._tape import compile_tape

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min_size, max_size]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def random_program(seed, inputs):
    """Arithmetic, branches and pins, chosen by `seed` alone. It gives every number that it made."""
    draw, numbers = random.Random(seed), list(inputs)
    for _ in range(12):
        a, b = (draw.choice([*numbers, draw.randint(-3, 5)]) for _ in range(2))
        operation, comparison, kind = draw.choice(ARITHMETIC), draw.choice(COMPARISONS), draw.random()
        if kind < 0.15:
            numbers.append(a + 1 if comparison(a, b) else b * 2)
        elif kind < 0.18:
            numbers.append(len(range(a % 7)))
        else:
            numbers.append(operation(a, b) if b != 0 else abs(a))
    return numbers


@pytest.mark.parametrize("native", [False, True])
def test_a_replay_gives_what_plain_numbers_would(native):
    draw, served, refused = random.Random(0), 0, 0
    for seed in range(300):
        tape = Tape([draw.randint(-4, 9) for _ in range(3)])
        registers = [tape.register(number) for number in random_program(seed, tape.inputs)]
        tape.close()
        replay = compile_tape(tape) if native else tape.replay
        assert replay([size.value for size in tape.inputs]) is not None
        for _ in range(10):
            inputs = [draw.randint(-4, 9) for _ in range(3)]
            if (results := replay(inputs)) is None:
                refused += 1
            else:
                served += 1
                assert results[registers].tolist() == random_program(seed, inputs), (seed, inputs)
    assert min(served, refused) > 300


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("inputs", [[2**62, 4], [-(2**63), -1], [6, 0], [6]])
def test_a_replay_fails_on_overflow_division_by_zero_or_missing_inputs(native, inputs):
    tape = Tape([6, 3])
    a, b = tape.inputs
    _ = a // b, a * b
    replay = compile_tape(tape) if native else tape.replay
    assert replay([8, 2]) is not None
    assert replay(inputs) is None


PINS = {
    "int": int,
    "float": float,
    "hash": hash,
    "text": lambda n: (f"{n}", str((n,))),
    "range": lambda n: len(range(n)),
    "array": lambda n: np.array([n, 1]).tolist(),
    "zeros": lambda n: np.zeros(n).size,
    "ufunc": lambda n: np.minimum(np.arange(9), n).tolist(),
    "times an array": lambda n: (np.ones(2) * n).tolist(),
    "times a float": lambda n: n * 0.5,
    "divide": lambda n: 1 / n,
    "bits": lambda n: (n.bit_length(), n & 3, 1 << n),
    "repeat": lambda n: [0] * n,
    "compare with a float": lambda n: n < 7.5,
}


@pytest.mark.parametrize("use", PINS.values(), ids=PINS)
def test_any_other_use_pins_a_size(use):
    tape = Tape([6])
    assert use(tape.inputs[0]) == use(6)
    assert tape.replay([6]) is not None
    assert tape.replay([7]) is None


def test_numpy_integers_do_not_pin():
    tape = Tape([6])
    register = tape.register(np.int64(3) * tape.inputs[0] + np.int32(1))
    assert tape.replay([7])[register] == 22


def hinted(height, width):
    tape = Tape([height, width])
    tape.band(tape.inputs)
    return hint(tape.inputs[0] // 2 * tape.inputs[1]), tape


def test_a_hint_is_the_same_throughout_its_band_and_guards_it():
    typical, tape = hinted(300, 400)
    assert typical == hinted(1000, 900)[0]
    assert 300 * 400 // 8 <= typical <= 300 * 400 * 2
    assert tape.replay([1000, 900]) is not None
    assert tape.replay([30, 40]) is None
    assert tape.replay([3000, 4000]) is None


def test_a_size_cannot_be_read_once_its_template_is_made():
    tape = Tape([6])
    twice = tape.inputs[0] * 2
    tape.close()
    with pytest.raises(lw.BackendError, match="read after planning"):
        int(twice)
