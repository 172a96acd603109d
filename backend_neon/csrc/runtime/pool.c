/* Each thread starts on its own share of a step, so that from layer to layer it meets the rows that are in
 * its cache, and then takes chunks from the others' shares. The caller waits only for workers that joined,
 * so one that is asleep, slow or descheduled costs nothing. */
#define _GNU_SOURCE
#include "runtime/pool.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <time.h>

#include "micro/cpu.h"

enum {
    MAX_THREADS = 256,
    SPIN_NANOSECONDS = 1000 * 1000, /* Outlasts serial steps and the Python between two runs. */
    SPINS_PER_YIELD = 256,
    CHUNK_SHARE = 2, /* A chunk is half of what a share has left, so the last ones are small. */
};

/* The gate counts the workers inside a step in its low bits, and the steps so far in its high ones. */
static const uint64_t INSIDE = 0xffff, OPEN = 0x10000, NEXT_STEP = 0x20000;

typedef struct {
    alignas(128) atomic_size_t next;
    size_t end;
} share;

static struct {
    alignas(128) _Atomic uint64_t gate;
    atomic_size_t threads;
    const step *work;
    const context *run;
    alignas(128) atomic_bool taken;
    atomic_size_t sleepers;
    size_t workers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    share shares[MAX_THREADS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static void relax(size_t spins) {
    if (spins % SPINS_PER_YIELD == 0) sched_yield(); /* The thread that we wait for may need this core. */
    cpu_pause();
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void drain(share *from, const step *work, const context *run) {
    size_t first = atomic_load_explicit(&from->next, memory_order_relaxed);
    while (first < from->end) {
        const size_t last = first + ceil_div(from->end - first, CHUNK_SHARE);
        if (!atomic_compare_exchange_weak(&from->next, &first, last)) continue;
        work->function(run, work->params, first * work->grain, min_size(last * work->grain, work->count));
        first = last;
    }
}

static void take_part(size_t thread) {
    const size_t threads = atomic_load(&pool.threads);
    if (thread >= threads) return;
    size_t memo = 0;
    context run = *pool.run;
    run.memo = &memo;
    run.scratch = (void *)((uintptr_t)run.scratch + thread * pool.work->scratch_bytes);
    for (size_t i = 0; i < threads; i++) drain(&pool.shares[(thread + i) % threads], pool.work, &run);
}

/* Whether the gate is open on a step that needs `thread`, other than the one that it has `done`. */
static bool is_wanted(uint64_t gate, uint64_t done, size_t thread) {
    return (gate & OPEN) && gate / NEXT_STEP != done && thread < atomic_load(&pool.threads);
}

static uint64_t await_step(uint64_t done, size_t thread) {
    for (;;) {
        const int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
        for (size_t spins = 1; spins % SPINS_PER_YIELD || nanoseconds() < deadline; spins++) {
            const uint64_t gate = atomic_load(&pool.gate);
            if (is_wanted(gate, done, thread)) return gate;
            relax(spins);
        }
        pthread_mutex_lock(&pool.lock);
        atomic_fetch_add(&pool.sleepers, 1);
        /* A worker that wakes too late for one step stays up for the next, unless it has no part in them. */
        if (!is_wanted(atomic_load(&pool.gate), done, thread)) {
            do pthread_cond_wait(&pool.wake, &pool.lock);
            while (thread >= atomic_load(&pool.threads));
        }
        atomic_fetch_sub(&pool.sleepers, 1);
        pthread_mutex_unlock(&pool.lock);
    }
}

static void *serve(void *number) {
    const size_t thread = (size_t)number;
    fesetenv(FE_DFL_ENV);
    for (uint64_t done = 0;;) {
        uint64_t gate = await_step(done, thread);
        if (!atomic_compare_exchange_strong(&pool.gate, &gate, gate + 1)) continue;
        take_part(thread);
        done = gate / NEXT_STEP;
        atomic_fetch_sub(&pool.gate, 1);
    }
    return NULL;
}

/* The child of a fork has none of the threads, whatever they were doing. */
static void forget_workers(void) {
    pool.gate = pool.sleepers = pool.workers = 0;
    pool.taken = false;
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
}

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

/* Signals are for Python's threads. If the system refuses a thread, the others do its share. */
static void start_workers(size_t count) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t worker; pool.workers < count; pool.workers++) {
        if (pthread_create(&worker, NULL, serve, (void *)(pool.workers + 1))) break;
        pthread_detach(worker);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool pool_acquire(void) { return !atomic_exchange(&pool.taken, true); }

void pool_release(void) { atomic_store(&pool.taken, false); }

void pool_share(const step *work, const context *run) {
    const size_t grains = ceil_div(work->count, work->grain);
    const size_t threads = min_size(min_size(work->threads, grains), MAX_THREADS);
    if (pool.workers + 1 < threads) start_workers(threads - 1);
    for (size_t i = 0; i < threads; i++) {
        atomic_store_explicit(&pool.shares[i].next, grains * i / threads, memory_order_relaxed);
        pool.shares[i].end = grains * (i + 1) / threads;
    }
    pool.work = work;
    pool.run = run;
    atomic_store_explicit(&pool.threads, threads, memory_order_relaxed);
    atomic_fetch_add(&pool.gate, NEXT_STEP + OPEN);
    if (atomic_load(&pool.sleepers)) {
        pthread_mutex_lock(&pool.lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.lock);
    }
    take_part(0);
    atomic_fetch_sub(&pool.gate, OPEN);
    for (size_t spins = 1; atomic_load(&pool.gate) & INSIDE; spins++) relax(spins);
}
