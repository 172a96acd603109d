/* Wraps kernels so that they take longer on every thread but one, as they would on a slow core. */
#include <pthread.h>

#include "runtime/api_params.h"
#include "runtime/clock.h"

enum { MAX_KERNELS = 64 };

static kernel_function kernels[MAX_KERNELS];
static pthread_t fast_thread;
static int slowdown = 1;
static _Thread_local bool is_in_kernel; /* A strip calls other kernels. */

static void call(kernel_function kernel, const context *run, const void *params, size_t begin, size_t end) {
    if (is_in_kernel || pthread_equal(pthread_self(), fast_thread)) return kernel(run, params, begin, end);
    const int64_t start = now_ns();
    is_in_kernel = true;
    kernel(run, params, begin, end);
    is_in_kernel = false;
    for (const int64_t until = start + slowdown * (now_ns() - start); now_ns() < until;) {
    }
}

/* C has no closures, so there is a wrapper for each place in `kernels`. They are numbered in octal. */
#define EIGHT(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define EACH(X)                                                                                              \
    EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
#define DEFINE(n)                                                                                            \
    static void wrapper_##n(const context *run, const void *params, size_t begin, size_t end) {              \
        call(kernels[n], run, params, begin, end);                                                           \
    }
#define LIST(n) wrapper_##n,
EACH(DEFINE)
static const kernel_function WRAPPERS[MAX_KERNELS] = {EACH(LIST)};

/* NULL if there are too many. */
kernel_function wrap(kernel_function kernel) {
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        if (!kernels[i]) kernels[i] = kernel;
        if (kernels[i] == kernel) return WRAPPERS[i];
    }
    return NULL;
}

void slow_other_threads(int times) { fast_thread = pthread_self(), slowdown = times; }
