/* A thread that does the jobs that it is offered. One run at a time hires it, and only that run calls these.
 */
#pragma once
#include <stdalign.h>

#include "runtime/cores.h"
#include "runtime/pace.h"

enum { UNSHARED = 128 }; /* The alignment that keeps data out of other threads' cache lines. */

typedef effort job_function(void *argument);

typedef struct worker {
    /* What the thread itself reads. */
    alignas(UNSHARED) atomic_int state;
    atomic_bool is_asleep;
    job_function *job;
    void *argument;
    effort done; /* Of its last job. */
    pthread_mutex_t lock;
    pthread_cond_t wake;

    /* What runs know about it. */
    alignas(UNSHARED) pthread_t thread;
    core_set cores; /* Its affinity. */
    pace pace;
    struct worker *next; /* In its team, or among those that no run has hired. */
} worker;

/* NULL if the system refuses a thread. */
worker *worker_start(void);

/* The worker must be idle. It begins the job when it can, unless the offer is withdrawn first. */
void worker_offer(worker *idle, job_function *job, void *argument);

/* Does nothing if the job has begun. */
void worker_withdraw_offer(worker *offered);

/* Whether its last job was finished or withdrawn. */
bool worker_is_idle(worker *any);

/* One turn of a loop that waits for another thread. Turns count from 1. */
void relax(size_t turn);
