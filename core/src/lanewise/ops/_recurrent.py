"""Recurrent layers over a whole sequence."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise import _operators as operators
from lanewise._frontend.apply import Tensor, TensorLike, apply_all


def rnn(
    x: TensorLike,
    w: TensorLike,
    r: TensorLike,
    b: TensorLike | None = None,
    sequence_lens: TensorLike | None = None,
    initial_h: TensorLike | None = None,
    *,
    hidden_size: int | None = None,
    direction: str = "forward",
    layout: int = 0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
) -> tuple[Tensor, ...]:
    """`h = tanh(x @ w.T + h @ r.T + b)` at each step.

    `x` is `(steps, batch, features)`, and each state `(directions, batch, hidden)`.

    The weights `w` are `(directions, gates * hidden, features)`, `r` is `(directions, gates * hidden,
    hidden)`, and `b` joins the biases of both. The outputs are every step's hidden state, `(steps,
    directions, batch, hidden)` and zero past a sequence's length, then the last states. With `layout` 1 the
    batch axis of `x`, the states and the outputs comes first. `clip` bounds the gates' inputs.
    """
    op = operators.RNN(
        hidden_size=hidden_size,
        direction=direction,
        layout=layout,
        activations=tuple(activations),
        activation_alpha=tuple(activation_alpha),
        activation_beta=tuple(activation_beta),
        clip=clip,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h])


def gru(
    x: TensorLike,
    w: TensorLike,
    r: TensorLike,
    b: TensorLike | None = None,
    sequence_lens: TensorLike | None = None,
    initial_h: TensorLike | None = None,
    *,
    hidden_size: int | None = None,
    direction: str = "forward",
    layout: int = 0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    linear_before_reset: bool = False,
) -> tuple[Tensor, ...]:
    """A gated recurrent unit, with gates in the order update, reset, candidate.

    With `linear_before_reset`, the reset gate applies after the candidate's recurrent product.

    Shapes and the other options are as for `rnn`.
    """
    op = operators.GRU(
        hidden_size=hidden_size,
        direction=direction,
        layout=layout,
        activations=tuple(activations),
        activation_alpha=tuple(activation_alpha),
        activation_beta=tuple(activation_beta),
        clip=clip,
        linear_before_reset=linear_before_reset,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h])


def lstm(
    x: TensorLike,
    w: TensorLike,
    r: TensorLike,
    b: TensorLike | None = None,
    sequence_lens: TensorLike | None = None,
    initial_h: TensorLike | None = None,
    initial_c: TensorLike | None = None,
    p: TensorLike | None = None,
    *,
    hidden_size: int | None = None,
    direction: str = "forward",
    layout: int = 0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    input_forget: bool = False,
    cell_clip: float | None = None,
) -> tuple[Tensor, ...]:
    """Long short-term memory, with gates in the order input, output, forget, cell.

    `p` are those of the first three. With `input_forget`, the forget gate is 1 minus the input gate.
    `cell_clip`, which is TensorFlow's, bounds each new cell state.

    Shapes and the other options are as for `rnn`. The last cell state is a third result.
    """
    op = operators.LSTM(
        hidden_size=hidden_size,
        direction=direction,
        layout=layout,
        activations=tuple(activations),
        activation_alpha=tuple(activation_alpha),
        activation_beta=tuple(activation_beta),
        clip=clip,
        input_forget=input_forget,
        cell_clip=cell_clip,
    )
    return apply_all(op, [x, w, r, b, sequence_lens, initial_h, initial_c, p])
