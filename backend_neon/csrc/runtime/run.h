#pragma once
#include "runtime/call.h"

/* `lw_run`, within a call that has begun. */
bool run_steps(native_call *call, const program *steps, void *const *bases);
