/* The step loop: all that happens in one call from Python. */
#include "runtime/run.h"
#include "runtime/float_mode.h"
#include "runtime/share.h"

bool run_steps(crew *hands, const program *steps, void *const *bases, fault *found) {
    atomic_bool failed = false;
    fault first = {0};
    context run = {.bases = bases, .slot_count = steps->slot_count, .failed = &failed, .found = &first};
    if (steps->placement->has_named) crew_place(hands, steps->placement);
    for (size_t i = 0; i < steps->step_count && !atomic_load(&failed); i++) {
        const step *work = &steps->steps[i];
        size_t memo = 0;
        first.step = i;
        run.memo = &memo;
        run.scratch = address_of(&run, work->scratch);
        if (work->threads > 1 && work->count > work->grain) {
            crew_place(hands, steps->placement);
            share_step(hands, work, &run);
        } else if (work->count) {
            work->function(&run, work->params, 0, work->count);
        }
    }
    if (failed && found) *found = first;
    return !failed;
}

bool lw_run(const program *steps, void *const *bases, fault *found) {
    const float_mode callers_mode = enter_default_float_mode();
    crew hands;
    crew_open(&hands);
    const bool succeeded = run_steps(&hands, steps, bases, found);
    crew_close(&hands);
    restore_float_mode(callers_mode);
    return succeeded;
}
