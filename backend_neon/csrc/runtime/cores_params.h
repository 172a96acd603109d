#pragma once
#include "runtime/api_params.h"

/* A bit for each core, in the layout of Linux's `cpu_set_t`. */
typedef struct {
    uint64_t words[16];
} core_set;

/* Where a model's threads run, within the cores that the caller may use at the time. */
struct placement {
    bool has_named;
    core_set named; /* If `has_named`, no others are used. */
    core_set slow;  /* These get only the threads that the others have no room for. */
};

/* The number that macOS's `sysctl` has under a name. 0 if there is none, and on other systems. */
int64_t lw_sysctl(const char *name);
