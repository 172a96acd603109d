#pragma once
#include "runtime/pool.h"

/* `lw_run`, for a caller that has set the default floating-point mode and opened a crew itself. */
bool run_steps(crew *hands, const program *steps, void *const *bases, fault *found);
