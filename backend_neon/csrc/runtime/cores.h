/* Sets of cores, and a thread's affinity: the set that it may run on. Only Linux lets a program change it. */
#pragma once
#include <pthread.h>

#include "kernel.h"
#include "runtime/cores_params.h"

size_t core_count(const core_set *cores);
core_set cores_in_both(const core_set *a, const core_set *b);
core_set cores_without(const core_set *cores, const core_set *left_out);

INLINE bool are_same_cores(const core_set *a, const core_set *b) { return !memcmp(a, b, sizeof *a); }

/* The calling thread's affinity. */
core_set own_affinity(void);

/* A refusal is ignored, as the thread can still work where it is. */
void set_affinity(pthread_t thread, const core_set *cores);

/* Whether the calling thread is known to be on one of `cores` at this moment. */
bool is_running_on(const core_set *cores);
