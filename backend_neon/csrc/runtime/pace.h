/* How well a worker keeps up with the thread that it helps, as learnt from the steps that they shared.
 * It is measured, because a core's speed also depends on the kernel, the heat and the other processes. */
#pragma once
#include "kernel.h"

typedef struct {
    float speed;            /* Over the caller's. */
    int64_t credit_ns;      /* What its help has saved of late, less what its stalls have cost. */
    int64_t rests_until_ns; /* If not 0, it is offered nothing before then. */
} pace;

/* What one thread did of a step. */
typedef struct {
    size_t grains;
    int64_t start_ns, end_ns;
} effort;

/* The first guess, for a worker that has just come to its cores. */
pace pace_on_new_cores(bool are_slow);

bool pace_is_resting(pace *known);

void pace_learn(pace *known, effort workers, effort callers);

/* For a step that only one of the two had a part in. It brings their speeds a little closer. */
void pace_forgive(pace *known);
