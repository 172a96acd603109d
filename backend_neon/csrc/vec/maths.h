/* Transcendental functions of vectors. The polynomials are minimax fits, with coefficients rounded one at a
 * time. Errors are the worst that the tests allow, in units in the last place (ULP) of the exact result.
 * Every function gives NaN for NaN, and a lane's result never depends on its neighbours. */
#pragma once
#include <float.h>
#include <math.h>

#include "vec/vec.h"

#if LANES > 1
typedef uint32_t vu32 __attribute__((vector_size(sizeof(vf32))));
#else
typedef uint32_t vu32;
#endif

#define SIGN_BIT 0x80000000u
#define LOG2_E 1.44269502f
#define LN2_HIGH 0x1.62e4p-1f /* Short, so that its product with an exponent is exact. */
#define LN2_LOW 0x1.7f7d1cp-20f
/* Adding this rounds to a whole number n, and leaves n + 127, the exponent of 2^n, in the low bits. */
#define EXPONENT_ROUNDER (0x1.8p23f + 127)

INLINE vu32 vf32_bits(vf32 x) {
    vu32 bits;
    memcpy(&bits, &x, sizeof x);
    return bits;
}

INLINE vf32 vf32_from_bits(vu32 bits) {
    vf32 x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE vf32 vf32_abs(vf32 x) { return vf32_from_bits(vf32_bits(x) & ~SIGN_BIT); }
INLINE vmask vf32_is_negative(vf32 x) { return vf32_less(x, vf32_zero()); }
INLINE vf32 vf32_relu(vf32 x) { return vf32_max(vf32_zero(), x); }

INLINE vf32 vf32_copy_sign(vf32 magnitude, vf32 sign) {
    return vf32_from_bits((vf32_bits(magnitude) & ~SIGN_BIT) | (vf32_bits(sign) & SIGN_BIT));
}

/* c[0] + c[1] x + c[2] x^2 + ... */
#define POLYNOMIAL(x, ...)                                                                                   \
    horner(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

INLINE vf32 horner(vf32 x, const float *c, size_t count) {
    vf32 sum = vf32_splat(c[count - 1]);
    UNROLLED_FOR(i, count - 1) sum = vf32_fma(sum, x, vf32_splat(c[count - 2 - i]));
    return sum;
}

/* 2^n from n + EXPONENT_ROUNDER, for -126 <= n <= 127. It is 0 for n = -127. */
INLINE vf32 power_of_two(vf32 rounded) { return vf32_from_bits(vf32_bits(rounded) << 23); }

/* x = n ln 2 + rest, with |rest| <= ln 2 / 2. */
typedef struct {
    vf32 n, power, rest;
} reduced_exponent;

INLINE reduced_exponent reduce_exponent(vf32 x) {
    const vf32 rounded = vf32_fma(x, vf32_splat(LOG2_E), vf32_splat(EXPONENT_ROUNDER));
    const vf32 n = rounded - EXPONENT_ROUNDER;
    const vf32 rest = vf32_fma(n, vf32_splat(-LN2_LOW), vf32_fma(n, vf32_splat(-LN2_HIGH), x));
    return (reduced_exponent){n, power_of_two(rounded), rest};
}

INLINE vf32 expm1_near_zero(vf32 x) {
    const vf32 tail = POLYNOMIAL(x, 0.49999997f, 0.166665465f, 0.041667439f, 0.0083662523f, 0.00138702779f);
    return vf32_fma(x * x, tail, x);
}

/* 2 ULP over the whole range. It scales in two halves, to reach subnormal results, 0 and infinity. */
INLINE vf32 vf32_exp(vf32 x) {
    const reduced_exponent parts = reduce_exponent(vf32_clamp(x, vf32_splat(-104.0f), vf32_splat(89.0f)));
    const vf32 half = vf32_fma(parts.n, vf32_splat(0.5f), vf32_splat(EXPONENT_ROUNDER));
    const vf32 other_half = parts.n - (half - EXPONENT_ROUNDER) + EXPONENT_ROUNDER;
    return (expm1_near_zero(parts.rest) + 1.0f) * power_of_two(half) * power_of_two(other_half);
}

/* For x <= 0, as in softmax: 4 ULP, and 0 below -87.7, where the result would be subnormal. */
INLINE vf32 vf32_exp_of_negative(vf32 x) {
    const reduced_exponent parts = reduce_exponent(vf32_max(vf32_splat(-88.0f), x));
    return parts.power * POLYNOMIAL(parts.rest, 1.0f, 0.999999702f, 0.499991506f, 0.166676491f, 0.0418978259f,
                                    0.00828957092f);
}

/* exp(x) - 1 for x <= 0: 2 ULP. */
INLINE vf32 vf32_expm1_of_negative(vf32 x) {
    const reduced_exponent parts = reduce_exponent(vf32_max(vf32_splat(-20.0f), x));
    return vf32_fma(parts.power, expm1_near_zero(parts.rest), parts.power - 1.0f);
}

/* 2 ULP. x = 2^n (1 + rest), with 1 + rest between sqrt(1/2) and sqrt(2). */
INLINE vf32 vf32_log(vf32 x) {
    const uint32_t root_half = 0x3f3504f3, one = 0x3f800000, two_to_23 = 0x4b000000;
    const vmask is_subnormal = vf32_less(x, vf32_splat(FLT_MIN));
    const vu32 bits = vf32_bits(vf32_select(is_subnormal, x * 0x1p24f, x)) + (one - root_half);
    const vf32 bias = vf32_select(is_subnormal, vf32_splat(0x1p23f + 127 + 24), vf32_splat(0x1p23f + 127));
    const vf32 n = vf32_from_bits(bits >> 23 | two_to_23) - bias;
    const vf32 rest = vf32_from_bits((bits & 0x7fffff) + root_half) - 1.0f;
    const vf32 tail = POLYNOMIAL(rest, -0.499999911f, 0.333339483f, -0.250017822f, 0.199621513f,
                                 -0.165701091f, 0.149169251f, -0.143093616f, 0.0873943344f);
    vf32 y = vf32_fma(n, vf32_splat(LN2_HIGH), rest + vf32_fma(rest * rest, tail, n * LN2_LOW));
    y = vf32_select(vf32_less(x, vf32_splat(INFINITY)), y, x);
    y = vf32_select(vf32_equal(x, vf32_zero()), vf32_splat(-INFINITY), y);
    return vf32_select(vf32_is_negative(x), vf32_splat(NAN), y);
}

/* 5 ULP, and 0 below -87.7. */
INLINE vf32 vf32_sigmoid(vf32 x) {
    const vf32 e = vf32_exp_of_negative(-vf32_abs(x));
    return vf32_select(vf32_is_negative(x), e, vf32_splat(1.0f)) / (e + 1.0f);
}

/* 4 ULP. With m = exp(-2|x|) - 1, tanh |x| = -m / (m + 2). */
INLINE vf32 vf32_tanh(vf32 x) {
    const vf32 m = vf32_expm1_of_negative(vf32_abs(x) * -2.0f);
    return vf32_copy_sign(m / (m + 2.0f), x);
}

/* log(1 + exp(x)): 6 ULP, and 0 below -87.7. The quotient puts back what rounding 1 + e lost. */
INLINE vf32 vf32_softplus(vf32 x) {
    const vf32 e = vf32_exp_of_negative(-vf32_abs(x)), sum = e + 1.0f;
    return vf32_relu(x) + (vf32_log(sum) + (e - (sum - 1.0f)) / sum);
}

#define NORMAL_TAIL_END 13.0f

/* The chance that a standard normal variable exceeds x, for 0 <= x <= NORMAL_TAIL_END, where it is 0. It is
 * 2 to the power of a polynomial, so it needs no division. The absolute error is 3e-7. */
INLINE vf32 normal_tail(vf32 x) {
    const vf32 exponent = POLYNOMIAL(x, -1.0f, -1.15112185f, -0.459041476f, -0.0530277267f, 0.00782354642f,
                                     -0.000689354725f, 2.38631801e-05f);
    const vf32 rounded = exponent + EXPONENT_ROUNDER, rest = exponent - (rounded - EXPONENT_ROUNDER);
    return power_of_two(rounded) *
           POLYNOMIAL(rest, 1.0f, 0.693147004f, 0.240222469f, 0.0555071123f, 0.00967129413f, 0.00132694049f);
}

/* x Phi(x) = max(x, 0) - |x| (1 - Phi(|x|)), within 4e-7 min(|x|, 1) plus 1 ULP. Minus infinity gives 0. */
INLINE vf32 vf32_gelu(vf32 x) {
    const vf32 size = vf32_min(vf32_splat(NORMAL_TAIL_END), vf32_abs(x));
    return vf32_fma(-size, normal_tail(size), vf32_relu(x));
}

/* The tanh form of GELU, by (1 + tanh z) / 2 = sigmoid(2 z). */
INLINE vf32 vf32_gelu_tanh(vf32 x) {
    return x * vf32_sigmoid(x * POLYNOMIAL(x * x, 1.59576912f, 0.0713548163f));
}

/* 8 ULP. An odd polynomial below 1, and the normal tail above. */
INLINE vf32 vf32_erf(vf32 x) {
    const vf32 size = vf32_abs(x);
    const vf32 near = x * POLYNOMIAL(x * x, 1.12837911f, -0.376122177f, 0.112789579f, -0.0266604666f,
                                     0.00482136663f, -0.000478937232f, -2.77235195e-05f);
    const vf32 tail = normal_tail(vf32_min(vf32_splat(NORMAL_TAIL_END), size * 1.41421356f));
    return vf32_select(vf32_less(size, vf32_splat(1.0f)), near, vf32_copy_sign(1.0f - (tail + tail), x));
}

/* sin(x - turns * pi), negated where the lowest bit of `flip` is set. It is NaN for |x| >= 8192, because the
 * products with the pieces of pi would no longer be exact. */
INLINE vf32 reduced_sine(vf32 x, vf32 turns, vu32 flip) {
    const float pi[] = {0x1.92p+1f, 0x1.fb4p-11f, 0x1.444p-23f, 0x1.68c234p-38f};
    vf32 rest = x;
    UNROLLED_FOR(i, 4) rest = vf32_fma(turns, vf32_splat(-pi[i]), rest);
    const vf32 square = rest * rest;
    const vf32 tail = POLYNOMIAL(square, -0.166666597f, 0.00833306648f, -0.000198094349f, 2.60511274e-06f);
    const vf32 sine = vf32_from_bits(vf32_bits(vf32_fma(rest * square, tail, rest)) ^ flip << 31);
    return vf32_select(vf32_less(vf32_abs(x), vf32_splat(8192.0f)), sine, vf32_splat(NAN));
}

/* `y`, with each NaN replaced by the C library's answer for that lane. */
INLINE vf32 mend_nans(vf32 y, float (*exact)(float, float), vf32 a, vf32 b) {
    if (__builtin_expect(!isnan(vf32_sum(vf32_abs(y))), 1)) return y;
    float lanes[3][LANES];
    vf32_store(lanes[0], y), vf32_store(lanes[1], a), vf32_store(lanes[2], b);
    for (size_t i = 0; i < LANES; i++)
        if (isnan(lanes[0][i])) lanes[0][i] = exact(lanes[1][i], lanes[2][i]);
    return vf32_load(lanes[0]);
}

static inline float exact_sine(float x, UNUSED float unused) { return sinf(x); }
static inline float exact_cosine(float x, UNUSED float unused) { return cosf(x); }

/* Both are within 4 ULP. */
INLINE vf32 vf32_sin(vf32 x) {
    const vf32 rounded = vf32_fma(x, vf32_splat(0.318309886f), vf32_splat(0x1.8p23f));
    return mend_nans(reduced_sine(x, rounded - 0x1.8p23f, vf32_bits(rounded)), exact_sine, x, x);
}

INLINE vf32 vf32_cos(vf32 x) {
    const vf32 rounded = vf32_fma(x, vf32_splat(0.318309886f), vf32_splat(0.5f)) + 0x1.8p23f;
    return mend_nans(reduced_sine(x, rounded - 0x1.8p23f - 0.5f, vf32_bits(rounded)), exact_cosine, x, x);
}

/* exp(y log x), within 2 + 3 |y log x| ULP. The C library takes x <= 0 and the indeterminate forms. */
INLINE vf32 vf32_pow(vf32 x, vf32 y) {
    const vf32 positive = vf32_select(vf32_less(vf32_zero(), x), x, vf32_splat(NAN));
    return mend_nans(vf32_exp(y * vf32_log(positive)), powf, x, y);
}

/* The remainder of x / y: C's fmod, which is exact, or where `is_floored` Python's %, which is correctly
 * rounded and has the sign of y. The rounded quotient's floor is right or one too large, and either way an
 * FMA finds the rest exactly. The C library takes quotients from 2^23 on, infinities, and the scalar set,
 * which has no FMA. */
INLINE vf32 vf32_remainder(vf32 x, vf32 y, vmask is_floored) {
    const vf32 size = vf32_abs(y), quotient = vf32_floor(vf32_abs(x) / size);
    vf32 rest = vf32_fma(-quotient, size, vf32_abs(x));
    rest = vf32_copy_sign(vf32_select(vf32_is_negative(rest), rest + size, rest), x);
    rest = vf32_select(vf32_less(quotient, vf32_splat(LANES > 1 ? 0x1p23f : 0)), rest, vf32_splat(NAN));
    rest = mend_nans(rest, fmodf, x, y);
    const vmask has_other_sign = vf32_is_negative(rest * vf32_copy_sign(vf32_splat(1.0f), y));
    return vf32_select(is_floored, vf32_copy_sign(vf32_select(has_other_sign, rest + y, rest), y), rest);
}
