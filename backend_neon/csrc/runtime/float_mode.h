/* Kernels compute in the default floating-point mode. The caller gets its own mode and flags back. */
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>

/* <fenv.h> also saves and loads the x87 unit, which no kernel uses. That shows in a small model's time. */
typedef unsigned float_mode;

static inline float_mode enter_default_float_mode(void) {
    const float_mode before = _mm_getcsr();
    if ((before & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
    return before;
}

static inline void restore_float_mode(float_mode before) {
    if (_mm_getcsr() != before) _mm_setcsr(before);
}
#else
#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode enter_default_float_mode(void) {
    float_mode before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    return before;
}

static inline void restore_float_mode(float_mode before) { fesetenv(&before); }
#endif
