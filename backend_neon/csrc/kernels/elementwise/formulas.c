/* What each link of a chain computes, from the result so far `x`, its other operand `z`, and its parameters
 * `alpha` and `beta`. To give an operator a kernel, add one line to the list of operators below. */
#include "kernels/elementwise/chain.h"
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

/* For a function in which no network spends its time: the C library's, one float after another. */
static void map_items(formula_block b, float (*f)(float)) {
    for (size_t row = 0; row < b.rows; row++, b.x += b.x_stride, b.y += b.y_stride)
        for (size_t col = 0; col < b.cols; col++) b.y[col] = f(b.x[col]);
}

/* The operator whose class is called `name`, which Python and the tests find by that name. Its attributes
 * that are numbers or flags arrive in order: as `alpha` and `beta`, or as `beta` alone if it is binary.
 *
 * The tests hold it to a worst error of `ulps` units in the last place, where 0 means correctly rounded. That
 * leaves out the rounding of a product with an attribute, and results below 1e-36, which may be 0. */
#define STATE_ERROR(name, ulps) EXPORT_CONSTANT(formula_##name##_ulps, ulps);
#define UNARY_OPERATOR(name, ulps, result) STATE_ERROR(name, ulps) UNARY(name, result)
#define BINARY_OPERATOR(name, ulps, result)                                                                  \
    STATE_ERROR(name, ulps) BINARY(name, result) BINARY(name##_swapped, name##_of(z, x, alpha, beta))
#define LIBRARY_OPERATOR(name, ulps, function)                                                               \
    STATE_ERROR(name, ulps) EXPORT void ISA(lw_formula_##name)(const formula_block *b) {                     \
        map_items(*b, function);                                                                             \
    }

#define ZERO vf32_zero()
#define ONE vf32_splat(1.0f)

/* The formatter takes these products for pointers. */
/* clang-format off */
UNARY_OPERATOR(Abs, 0, vf32_abs(x))
UNARY_OPERATOR(Sign, 0, vf32_select(vf32_less(ZERO, vf32_abs(x)), vf32_copy_sign(ONE, x), x))
UNARY_OPERATOR(Floor, 0, vf32_floor(x))
UNARY_OPERATOR(Ceil, 0, -vf32_floor(-x))
UNARY_OPERATOR(Round, 0, vf32_round(x))
UNARY_OPERATOR(Sqrt, 0, vf32_sqrt(x))
UNARY_OPERATOR(Exp, 2, vf32_exp(x))
UNARY_OPERATOR(Log, 2, vf32_log(x))
UNARY_OPERATOR(Sin, 4, vf32_sin(x))
UNARY_OPERATOR(Cos, 4, vf32_cos(x))
UNARY_OPERATOR(Erf, 8, vf32_erf(x))
UNARY_OPERATOR(Tanh, 4, vf32_tanh(x))
UNARY_OPERATOR(Sigmoid, 5, vf32_sigmoid(x))
UNARY_OPERATOR(Softplus, 6, vf32_softplus(x))
UNARY_OPERATOR(Softsign, 2, x / (vf32_abs(x) + 1.0f))
UNARY_OPERATOR(Swish, 7, x * vf32_sigmoid(x * alpha))
UNARY_OPERATOR(Mish, 9, x * vf32_tanh(vf32_softplus(x)))
UNARY_OPERATOR(ThresholdedRelu, 0, vf32_select(vf32_less(alpha, x), x, ZERO))
UNARY_OPERATOR(HardSigmoid, 0, vf32_clamp(vf32_fma(x, alpha, beta), ZERO, ONE))

BINARY_OPERATOR(Sub, 0, x - z)
BINARY_OPERATOR(Div, 0, x / z)
BINARY_OPERATOR(Mod, 0, vf32_remainder(x, z, vf32_equal(beta, ZERO))) /* `beta` is `fmod`. */
BINARY_OPERATOR(PRelu, 0, vf32_select(vf32_is_negative(x), x * z, x))

LIBRARY_OPERATOR(Tan, 3, tanf)
LIBRARY_OPERATOR(Asin, 3, asinf)
LIBRARY_OPERATOR(Acos, 3, acosf)
LIBRARY_OPERATOR(Atan, 2, atanf)
LIBRARY_OPERATOR(Sinh, 3, sinhf)
LIBRARY_OPERATOR(Cosh, 3, coshf)
LIBRARY_OPERATOR(Asinh, 3, asinhf)
LIBRARY_OPERATOR(Acosh, 3, acoshf)
LIBRARY_OPERATOR(Atanh, 3, atanhf)

/* The formulas that formulas.py chooses itself, because each serves several operators or a special case. */
BINARY(other, z)
BINARY(add, x + z)
BINARY(mul, x * z)
BINARY(mul_shift, vf32_fma(x, z, beta))
BINARY(min, vf32_min_nan(x, z))
BINARY(max, vf32_max_nan(x, z))
BINARY(pow, vf32_pow(x, z))
BINARY(pow_swapped, vf32_pow(z, x))
UNARY(square, x * x)
UNARY(cube, x * x * x)
/* x to the power 0.5, which is positive at minus infinity and minus zero, unlike the square root. */
UNARY(pow_half, vf32_select(vf32_equal(x, vf32_splat(-INFINITY)), -x, vf32_sqrt(x) + 0.0f))
UNARY(clip, vf32_clamp(x, alpha, beta))
UNARY(gelu, vf32_gelu(x))
UNARY(gelu_tanh, vf32_gelu_tanh(x))
UNARY(elu, vf32_select(vf32_is_negative(x), alpha * vf32_expm1_of_negative(x * beta), x))
/* With the scale and the shift that often follow it: alpha * hard_swish(x) + beta. */
UNARY(hard_swish, vf32_fma(x * alpha, vf32_clamp(POLYNOMIAL(x, 0.5f, 1.0f / 6), ZERO, ONE), beta))
