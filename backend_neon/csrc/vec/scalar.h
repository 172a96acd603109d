/* vec.h in plain C. */
#pragma once

#define LANES 1
#define REGISTERS 16
typedef float vf32;

INLINE vf32 vf32_splat(float x) { return x; }
INLINE vf32 vf32_load(const float *from) { return *from; }
INLINE void vf32_store(float *to, vf32 x) { *to = x; }
INLINE vf32 vf32_load_first(UNUSED const float *from, UNUSED size_t count) { return 0.0f; }
INLINE void vf32_store_first(UNUSED float *to, UNUSED vf32 x, UNUSED size_t count) {}

INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return a * b + c; }
INLINE void vf32_accumulate(vf32 *sum, vf32 a, vf32 b) { *sum += a * b; }
INLINE vf32 vf32_min(vf32 a, vf32 b) { return a < b ? a : b; }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return a > b ? a : b; }
INLINE vf32 vf32_min_nan(vf32 a, vf32 b) { return a != a ? a : vf32_min(a, b); }
INLINE vf32 vf32_max_nan(vf32 a, vf32 b) { return a != a ? a : vf32_max(a, b); }
INLINE float vf32_sum(vf32 x) { return x; }
INLINE float vf32_largest(vf32 x) { return x; }

typedef bool vmask;
INLINE vmask vf32_less(vf32 a, vf32 b) { return a < b; }
INLINE vmask vf32_equal(vf32 a, vf32 b) { return a == b; }
INLINE vf32 vf32_select(vmask which, vf32 yes, vf32 no) { return which ? yes : no; }

INLINE vf32 vf32_sqrt(vf32 x) { return __builtin_sqrtf(x); }
INLINE vf32 vf32_round(vf32 x) { return __builtin_rintf(x); }
INLINE vf32 vf32_floor(vf32 x) { return __builtin_floorf(x); }

INLINE vf32 vf32_zip_low(vf32 a, UNUSED vf32 b) { return a; }
INLINE vf32 vf32_zip_high(UNUSED vf32 a, vf32 b) { return b; }
