#pragma once
#include "runtime/api_params.h"

/* `lw_run`, for a caller that has set the default floating-point mode itself. */
bool run_steps(const program *steps, void *const *bases, fault *found);
