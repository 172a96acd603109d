/* Python only notes a signal when it comes, and runs its handler once the main thread runs Python again. So a
 * long call on that thread calls back now and then. Calls on other threads never take the GIL. */
#define _GNU_SOURCE
#include "runtime/call.h"

#include <pthread.h>
#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

/* A check takes a microsecond, or 5 ms if another thread is busy in Python and holds the GIL. Checks then
 * become rarer, to keep their share of the time small. */
enum { MIN_INTERVAL_NS = 10000000, MAX_INTERVAL_NS = 200000000, INTERVAL_PER_CHECK = 40 };

static _Atomic int interval_ns = MIN_INTERVAL_NS;
static bool (*signal_check)(void);
static _Thread_local failure last_failure;

void lw_set_signal_check(bool (*check)(void)) { signal_check = check; }

failure lw_last_failure(void) { return last_failure; }

static bool is_main_thread(void) {
#if defined(__linux__)
    return syscall(SYS_gettid) == getpid();
#elif defined(__APPLE__)
    return pthread_main_np();
#else
    return true; /* On any other thread, a check merely finds nothing to do. */
#endif
}

static void leave_python(native_call *call) {
    call->callers_mode = enter_default_float_mode();
    call->next_check_ns = coarse_now_ns() + atomic_load_explicit(&interval_ns, memory_order_relaxed);
    crew_open(&call->hands);
}

static void return_to_python(native_call *call) {
    crew_close(&call->hands);
    restore_float_mode(call->callers_mode);
}

void call_begin(native_call *call, const uint8_t *stop) {
    call->stop = stop;
    call->failed.cause = NOT_ENDED;
    leave_python(call);
}

bool call_end(native_call *call) {
    return_to_python(call);
    if (call->failed.cause == NOT_ENDED) return true;
    last_failure = call->failed;
    return false;
}

void call_check_signals(native_call *call) {
    if (!signal_check || !is_main_thread()) {
        call->next_check_ns = INT64_MAX;
        return;
    }
    return_to_python(call); /* A handler may do anything: compute, run another model, or fork. */
    const int64_t start_ns = now_ns();
    if (!signal_check()) call->failed.cause = ENDED_BY_SIGNAL;
    const int64_t wanted_ns = MIN_INTERVAL_NS + (now_ns() - start_ns) * INTERVAL_PER_CHECK;
    interval_ns = wanted_ns < MAX_INTERVAL_NS ? (int)wanted_ns : MAX_INTERVAL_NS;
    leave_python(call);
}
