/* The functions that a recurrent layer may apply to its gates. */
#pragma once
#include "kernels/recurrent/recurrent_params.h"
#include "vec/maths.h"

NOINLINE vf32 activate_rare(const gate_function *f, vf32 x) {
    const vf32 alpha = vf32_splat(f->alpha), beta = vf32_splat(f->beta), zero = vf32_zero();
    switch (f->kind) {
    case GATE_RELU:
        return vf32_relu(x);
    case GATE_SOFTSIGN:
        return x / (vf32_abs(x) + 1.0f);
    case GATE_SOFTPLUS:
        return vf32_softplus(x);
    case GATE_LEAKYRELU:
        return vf32_select(vf32_is_negative(x), alpha * x, x);
    case GATE_THRESHOLDEDRELU:
        return vf32_select(vf32_less(alpha, x), x, zero);
    case GATE_ELU:
        return vf32_select(vf32_is_negative(x), alpha * vf32_expm1_of_negative(x), x);
    case GATE_SCALEDTANH:
        return alpha * vf32_tanh(beta * x);
    case GATE_HARDSIGMOID:
        return vf32_clamp(vf32_fma(x, alpha, beta), zero, vf32_splat(1.0f));
    case GATE_AFFINE:
    default:
        return vf32_fma(x, alpha, beta);
    }
}

INLINE vf32 activate(const gate_function *f, vf32 x) {
    if (f->kind == GATE_SIGMOID) return vf32_sigmoid(x);
    return f->kind == GATE_TANH ? vf32_tanh(x) : activate_rare(f, x);
}
