/* What each link of a chain computes, from the result so far `x`, its other operand `z`, and its attributes
 * `alpha` and `beta`. Python finds a formula by its name. */
#include "kernels/elementwise/formula.h"
#include "vec/maths.h"

enum { UNROLL = LANES > 1 ? 4 : 1 }; /* Independent vectors, to hide the latency of long polynomials. */

typedef vf32 (*vector_formula)(vf32 x, vf32 z, vf32 alpha, vf32 beta);

INLINE void map_rows(formula_block b, vector_formula f, bool z_has_cols) {
    const vf32 alpha = vf32_splat(b.alpha), beta = vf32_splat(b.beta);
    for (size_t row = 0; row < b.rows; row++, b.x += b.x_stride, b.z += b.z_stride, b.y += b.y_stride) {
        const vf32 same_z = vf32_splat(*b.z);
        size_t col = 0;
        for (; col + UNROLL * LANES <= b.cols; col += UNROLL * LANES) {
            vf32 y[UNROLL];
            UNROLLED_FOR(i, UNROLL) {
                const size_t at = col + i * LANES;
                y[i] = f(vf32_load(b.x + at), z_has_cols ? vf32_load(b.z + at) : same_z, alpha, beta);
            }
            UNROLLED_FOR(i, UNROLL) vf32_store(b.y + col + i * LANES, y[i]);
        }
        for (; UNROLL > 1 && col < b.cols; col += LANES) {
            const size_t left = b.cols - col;
            const vf32 z = z_has_cols ? vf32_load_up_to(b.z + col, left) : same_z;
            vf32_store_up_to(b.y + col, f(vf32_load_up_to(b.x + col, left), z, alpha, beta), left);
        }
    }
}

#define FORMULA(name, is_binary, result)                                                                     \
    INLINE vf32 name##_of(UNUSED vf32 x, UNUSED vf32 z, UNUSED vf32 alpha, UNUSED vf32 beta) {               \
        return result;                                                                                       \
    }                                                                                                        \
    EXPORT void ISA(lw_formula_##name)(const formula_block *block) {                                         \
        if (is_binary && block->z_has_cols)                                                                  \
            map_rows(*block, name##_of, true);                                                               \
        else                                                                                                 \
            map_rows(*block, name##_of, false);                                                              \
    }
#define UNARY(name, result) FORMULA(name, false, result)
#define BINARY(name, result) FORMULA(name, true, result)

#define ZERO vf32_zero()
#define ONE vf32_splat(1.0f)

BINARY(other, z)
BINARY(add, x + z)
BINARY(sub, x - z)
BINARY(sub_from, z - x)
BINARY(mul, x *z)
BINARY(div, x / z)
BINARY(div_into, z / x)
BINARY(min, vf32_min_nan(x, z))
BINARY(max, vf32_max_nan(x, z))
BINARY(prelu, vf32_select(vf32_is_negative(x), x *z, x))
BINARY(prelu_of, vf32_select(vf32_is_negative(z), x *z, z))
BINARY(pow, vf32_pow(x, z))
BINARY(pow_of, vf32_pow(z, x))
BINARY(mul_shift, vf32_fma(x, z, beta))

UNARY(clip, vf32_clamp(x, alpha, beta))
UNARY(square, x *x)
UNARY(cube, x *x *x)
UNARY(abs, vf32_abs(x))
UNARY(sign, vf32_select(vf32_less(ZERO, vf32_abs(x)), vf32_copy_sign(ONE, x), x))
UNARY(floor, vf32_floor(x))
UNARY(ceil, -vf32_floor(-x))
UNARY(round, vf32_round(x))
UNARY(sqrt, vf32_sqrt(x))
/* x to the power 0.5, which is positive at minus infinity and minus zero, unlike the square root. */
UNARY(pow_half, vf32_select(vf32_equal(x, vf32_splat(-INFINITY)), -x, vf32_sqrt(x) + 0.0f))
UNARY(exp, vf32_exp(x))
UNARY(log, vf32_log(x))
UNARY(sin, vf32_sin(x))
UNARY(cos, vf32_cos(x))
UNARY(erf, vf32_erf(x))
UNARY(tanh, vf32_tanh(x))
UNARY(sigmoid, vf32_sigmoid(x))
UNARY(softplus, vf32_softplus(x))
UNARY(softsign, x / (vf32_abs(x) + 1.0f))
UNARY(gelu, vf32_gelu(x))
UNARY(gelu_tanh, vf32_gelu_tanh(x))
UNARY(swish, x *vf32_sigmoid(x *alpha))
UNARY(mish, x *vf32_tanh(vf32_softplus(x)))
UNARY(elu, vf32_select(vf32_is_negative(x), alpha *vf32_expm1_of_negative(x *beta), x))
UNARY(thresholded_relu, vf32_select(vf32_less(alpha, x), x, ZERO))
UNARY(hard_sigmoid, vf32_clamp(vf32_fma(x, alpha, beta), ZERO, ONE))
/* With the scale and the shift that often follow it: alpha * hard_swish(x) + beta. */
UNARY(hard_swish, vf32_fma(x *alpha, vf32_clamp(POLYNOMIAL(x, 0.5f, 1.0f / 6), ZERO, ONE), beta))

/* No network spends its time in these, so they are the C library's. */
static void map_items(formula_block b, float (*f)(float)) {
    for (size_t row = 0; row < b.rows; row++, b.x += b.x_stride, b.y += b.y_stride)
        for (size_t col = 0; col < b.cols; col++) b.y[col] = f(b.x[col]);
}

#define FROM_LIBRARY(name)                                                                                   \
    EXPORT void ISA(lw_formula_##name)(const formula_block *block) { map_items(*block, name##f); }

FROM_LIBRARY(tan)
FROM_LIBRARY(asin)
FROM_LIBRARY(acos)
FROM_LIBRARY(atan)
FROM_LIBRARY(sinh)
FROM_LIBRARY(cosh)
FROM_LIBRARY(asinh)
FROM_LIBRARY(acosh)
FROM_LIBRARY(atanh)
