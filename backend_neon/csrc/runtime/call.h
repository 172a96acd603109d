/* One call from Python: its crew, its floating-point mode, and the ways in which it may end early. */
#pragma once
#include "runtime/clock.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"
#include "runtime/run_params.h"

typedef struct {
    crew hands;
    float_mode callers_mode;
    const uint8_t *stop; /* May be NULL. */
    int64_t next_check_ns;
    failure failed;
} native_call;

void call_begin(native_call *call, const uint8_t *stop);

/* False if the call ended early. `lw_last_failure` then says why. */
bool call_end(native_call *call);

/* Lets Python handle any signals that have come, if this is the thread that does so. */
void call_check_signals(native_call *call);

/* Asked before each step, so it must cost next to nothing. */
INLINE bool call_may_go_on(native_call *call) {
    if (call->failed.cause != NOT_ENDED) return false;
    if (call->stop && __atomic_load_n(call->stop, __ATOMIC_RELAXED))
        call->failed.cause = ENDED_BY_STOP;
    else if (coarse_now_ns() >= call->next_check_ns)
        call_check_signals(call);
    return call->failed.cause == NOT_ENDED;
}
