/* The step loop: all that happens in one call from Python. */
#include "runtime/run.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"

bool run_steps(const program *steps, void *const *bases, fault *found) {
    atomic_bool failed = false;
    fault first = {0};
    context run = {.bases = bases, .slot_count = steps->slot_count, .failed = &failed, .found = &first};
    bool has_pool = false;
    for (size_t i = 0; i < steps->step_count && !atomic_load(&failed); i++) {
        const step *work = &steps->steps[i];
        size_t memo = 0;
        first.step = i;
        run.memo = &memo;
        run.scratch = address_of(&run, work->scratch);
        const bool is_parallel = work->threads > 1 && work->count > work->grain;
        if (is_parallel && (has_pool || (has_pool = pool_acquire())))
            pool_share(work, &run);
        else if (work->count)
            work->function(&run, work->params, 0, work->count);
    }
    if (has_pool) pool_release();

    if (failed && found) *found = first;
    return !failed;
}

bool lw_run(const program *steps, void *const *bases, fault *found) {
    const float_mode callers_mode = enter_default_float_mode();
    const bool succeeded = run_steps(steps, bases, found);
    restore_float_mode(callers_mode);
    return succeeded;
}
