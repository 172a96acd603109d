/* The process's one pool of workers. */
#pragma once
#include "kernel.h"

/* Takes the pool for a run. False if another run has it: the caller then computes alone. */
bool pool_acquire(void);
void pool_release(void);

/* Does all of a step, on the caller's thread and on as many workers as turn up. Needs the pool. */
void pool_share(const step *work, const context *run);
