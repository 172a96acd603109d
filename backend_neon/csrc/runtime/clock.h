#pragma once
#include <stdint.h>
#include <time.h>

static inline int64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t now_ns(void) { return read_clock_ns(CLOCK_MONOTONIC); }

/* Several times quicker to read, where the system has such a clock, but some milliseconds behind. */
static inline int64_t coarse_now_ns(void) {
#if defined(CLOCK_MONOTONIC_COARSE)
    return read_clock_ns(CLOCK_MONOTONIC_COARSE);
#else
    return now_ns();
#endif
}
