#define _GNU_SOURCE
#include "runtime/worker.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "micro/cpu.h"
#include "runtime/clock.h"

enum { IDLE, OFFERED, WORKING };
enum {
    SPIN_NS = 1000 * 1000, /* Outlasts serial steps and the Python between two runs. */
    TURNS_PER_YIELD = 256,
};

void relax(size_t turn) {
    if (turn % TURNS_PER_YIELD == 0) sched_yield(); /* The thread that we wait for may need this core. */
    cpu_pause();
}

static bool change_state(worker *self, int from, int to) {
    return atomic_load(&self->state) == from && atomic_compare_exchange_strong(&self->state, &from, to);
}

/* Spins until it has accepted an offer, or the time is up. */
static bool await_offer(worker *self) {
    const int64_t deadline = now_ns() + SPIN_NS;
    for (size_t turn = 1; turn % TURNS_PER_YIELD || now_ns() < deadline; turn++) {
        if (change_state(self, OFFERED, WORKING)) return true;
        relax(turn);
    }
    return false;
}

/* Returns even if the offer has gone, so a worker that wakes too late for one is awake for the next. */
static void sleep_until_offered(worker *self) {
    pthread_mutex_lock(&self->lock);
    atomic_store(&self->is_asleep, true);
    if (atomic_load(&self->state) != OFFERED) pthread_cond_wait(&self->wake, &self->lock);
    atomic_store(&self->is_asleep, false);
    pthread_mutex_unlock(&self->lock);
}

static void *serve(void *argument) {
    worker *self = argument;
    fesetenv(FE_DFL_ENV);
    for (;;) {
        while (!await_offer(self)) sleep_until_offered(self);
        self->done = self->job(self->argument);
        atomic_store_explicit(&self->state, IDLE, memory_order_release);
    }
    return NULL;
}

worker *worker_start(void) {
    worker *made = aligned_alloc(alignof(worker), sizeof(worker));
    if (!made) return NULL;
    *made = (worker){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

    sigset_t all, before; /* Signals are for Python's threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&made->thread, NULL, serve, made);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        free(made);
        return NULL;
    }
    pthread_detach(made->thread);
    return made;
}

void worker_offer(worker *idle, job_function *job, void *argument) {
    idle->job = job;
    idle->argument = argument;
    idle->done.grains = 0;
    atomic_store(&idle->state, OFFERED);
    if (atomic_load(&idle->is_asleep) && atomic_exchange(&idle->is_asleep, false)) {
        pthread_mutex_lock(&idle->lock);
        pthread_cond_signal(&idle->wake);
        pthread_mutex_unlock(&idle->lock);
    }
}

void worker_withdraw_offer(worker *offered) { change_state(offered, OFFERED, IDLE); }

bool worker_is_idle(worker *any) { return atomic_load(&any->state) == IDLE; }
