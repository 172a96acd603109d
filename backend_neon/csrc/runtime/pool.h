/* The process's one pool of workers. A run hires a crew from it, and runs that overlap divide the cores. */
#pragma once
#include "runtime/worker.h"

/* A run's threads on one set of cores. */
typedef struct team {
    core_set cores;
    size_t core_count;
    size_t wanted, size; /* In threads. These count the caller, if it belongs to this team. */
    worker *workers;
    struct team *next; /* Among those of all runs. */
} team;

/* A run's threads. The caller belongs to the fast team. */
typedef struct {
    bool is_placed, has_moved_caller;
    core_set callers_cores; /* Its affinity before the run. */
    team fast, slow;
    unsigned seen_changes;
} crew;

/* Most of a crew is set only when a step needs it, as that would show in a small model's time. */
INLINE void crew_open(crew *empty) { empty->is_placed = false; }

/* Finds the crew its cores, unless it has them, and moves the caller there if need be. */
void crew_place(crew *hands, const placement *where);

/* Lists the workers for a step that up to `threads` may share, and returns how many there are. */
size_t crew_workers(crew *placed, size_t threads, worker **found);

/* Gives the workers back to the pool, and the caller its affinity. */
void crew_close(crew *hands);
