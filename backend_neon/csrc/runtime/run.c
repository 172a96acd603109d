/* The step loop: all that happens in one call from Python. */
#include "runtime/run.h"
#include "runtime/share.h"

bool run_steps(native_call *call, const program *steps, void *const *bases) {
    atomic_bool failed = false;
    fault *found = &call->failed.found;
    context run = {.bases = bases, .slot_count = steps->slot_count, .failed = &failed, .found = found};
    for (size_t i = 0; i < steps->step_count; i++) {
        if (!call_may_go_on(call)) return false;
        const step *work = &steps->steps[i];
        const bool is_shared = work->threads > 1 && work->count > work->grain;
        size_t memo = 0;
        run.memo = &memo;
        run.scratch = address_of(&run, work->scratch);
        if (is_shared || steps->placement->has_named) crew_place(&call->hands, steps->placement);
        if (is_shared)
            share_step(&call->hands, work, &run);
        else if (work->count)
            work->function(&run, work->params, 0, work->count);
        if (atomic_load(&failed)) {
            found->step = i;
            call->failed.cause = ENDED_BY_FAULT;
            return false;
        }
    }
    return true;
}

bool lw_run(const program *steps, void *const *bases, const uint8_t *stop) {
    native_call call;
    call_begin(&call, stop);
    run_steps(&call, steps, bases);
    return call_end(&call);
}
