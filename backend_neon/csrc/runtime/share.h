#pragma once
#include "runtime/pool.h"

/* Does all of a step, on the caller's thread and on as many of the crew's workers as turn up. */
void share_step(crew *placed, const step *work, const context *run);
