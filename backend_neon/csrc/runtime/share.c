/* Each thread starts on its own share of a step, so that from layer to layer it meets the rows that are in
 * its cache, and then takes chunks from the others' shares. Shares follow the threads' speeds, and a slow
 * thread takes no chunk that it would finish after the others had finished all the rest. The caller waits
 * only for workers that have begun, so one that is asleep costs nothing. */
#include "runtime/share.h"

#include "runtime/clock.h"

enum {
    MAX_THREADS = 256,
    FULL_WEIGHT = 32, /* Of the fastest thread. */
    CHUNK_SHARE = 2,  /* A chunk is half of what a share has left, so the last ones are small. */
    /* The least share for a slow worker. On Zen 5, less does not pay for moving its data between cores. */
    MIN_SLOW_CYCLES = 32000,
    MIN_SLOW_GRAINS = 2, /* Its first grain may cost double, to copy or transform an input. */
};

typedef struct shared_step shared_step;

/* One thread's part of a step. It counts in grains. */
typedef struct {
    alignas(UNSHARED) atomic_size_t next;
    size_t end;
    size_t weight;  /* Its speed. */
    worker *helper; /* NULL for the caller's. */
    shared_step *whole;
} share;

struct shared_step {
    step work;
    context run;
    share *shares;
    size_t threads, total_weight;
};

/* Threads that are nearly as fast as the fastest count as its equals, so noise does not move the shares. */
static size_t weight_of(float speed, float top_speed) {
    return 3 * speed > 2 * top_speed ? FULL_WEIGHT : max_size((size_t)(FULL_WEIGHT * speed / top_speed), 1);
}

/* The most of so many grains that a thread can take without making the step longer. */
static size_t useful_grains(size_t grains, size_t weight, size_t total_weight) {
    return (size_t)(((uint64_t)grains + 1) * weight / total_weight);
}

static size_t grains_left(const shared_step *whole) {
    size_t left = 0;
    for (share *each = whole->shares; each < whole->shares + whole->threads; each++)
        left += each->end - atomic_load_explicit(&each->next, memory_order_relaxed);
    return left;
}

/* Does chunks of a share, as the thread whose share is `own`. Returns how many grains that was. */
static size_t drain(share *from, const share *own, const context *run) {
    const shared_step *whole = own->whole;
    const step *work = &whole->work;
    size_t done = 0, first = atomic_load_explicit(&from->next, memory_order_relaxed);
    while (first < from->end) {
        size_t chunk = ceil_div(from->end - first, CHUNK_SHARE);
        if (own->weight < FULL_WEIGHT)
            chunk = min_size(chunk, useful_grains(grains_left(whole), own->weight, whole->total_weight));
        if (!chunk) break;
        if (!atomic_compare_exchange_weak(&from->next, &first, first + chunk)) continue;
        work->function(run, work->params, first * work->grain,
                       min_size((first + chunk) * work->grain, work->count));
        first += chunk;
        done += chunk;
    }
    return done;
}

static effort take_part(void *own_share) {
    share *own = own_share;
    const shared_step *whole = own->whole;
    const size_t thread = (size_t)(own - whole->shares);
    size_t memo = 0;
    context run = whole->run;
    run.memo = &memo;
    run.scratch = (void *)((uintptr_t)run.scratch + thread * whole->work.scratch_bytes);
    effort done = {.start_ns = now_ns()};
    for (size_t i = 0; i < whole->threads; i++)
        done.grains += drain(&whole->shares[(thread + i) % whole->threads], own, &run);
    done.end_ns = now_ns();
    return done;
}

static void add_thread(shared_step *whole, worker *helper, size_t weight) {
    share *added = &whole->shares[whole->threads++];
    added->weight = weight;
    added->helper = helper;
    added->whole = whole;
    whole->total_weight += weight;
}

/* Whether another thread of this weight would make the step shorter. */
static bool would_help(const shared_step *whole, size_t weight, size_t grains) {
    if (weight == FULL_WEIGHT) return true;
    const size_t total_weight = whole->total_weight + weight;
    const int64_t cycles = whole->work.cycles / (int64_t)total_weight * (int64_t)weight;
    return cycles >= MIN_SLOW_CYCLES && useful_grains(grains, weight, total_weight) >= MIN_SLOW_GRAINS;
}

/* Adds the caller, and each of the workers that would help. */
static void choose_threads(shared_step *whole, worker *const *workers, size_t count, size_t grains) {
    float top_speed = 1;
    for (size_t i = 0; i < count; i++)
        if (workers[i]->pace.speed > top_speed) top_speed = workers[i]->pace.speed;
    add_thread(whole, NULL, weight_of(1, top_speed));
    for (size_t i = 0; i < count; i++) {
        const size_t weight = weight_of(workers[i]->pace.speed, top_speed);
        if (would_help(whole, weight, grains))
            add_thread(whole, workers[i], weight);
        else
            pace_forgive(&workers[i]->pace);
    }
}

static void deal_shares(shared_step *whole, size_t grains) {
    uint64_t weight = 0;
    size_t first = 0;
    for (share *each = whole->shares; each < whole->shares + whole->threads; each++) {
        weight += each->weight;
        atomic_init(&each->next, first);
        first = each->end = (size_t)((grains * weight + whole->total_weight - 1) / whole->total_weight);
    }
}

/* A slow caller leaves the last grains to the fastest worker, so offers stand until none are left. */
static void await_workers(shared_step *whole, effort callers_effort) {
    share *callers = whole->shares, *end = callers + whole->threads;
    for (size_t turn = 1; callers->weight < FULL_WEIGHT && grains_left(whole); turn++) relax(turn);
    for (share *each = callers + 1; each < end; each++) worker_withdraw_offer(each->helper);
    for (share *each = callers + 1; each < end; each++) {
        for (size_t turn = 1; !worker_is_idle(each->helper); turn++) relax(turn);
        pace_learn(&each->helper->pace, each->helper->done, callers_effort);
    }
}

static size_t drop_resting(worker **workers, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!pace_is_resting(&workers[i]->pace)) workers[kept++] = workers[i];
    return kept;
}

void share_step(crew *placed, const step *work, const context *run) {
    const size_t grains = ceil_div(work->count, work->grain);
    const size_t threads = min_size(min_size(work->threads, grains), MAX_THREADS);
    worker *workers[threads];
    share shares[threads];
    shared_step whole = {.work = *work, .run = *run, .shares = shares};
    choose_threads(&whole, workers, drop_resting(workers, crew_workers(placed, threads, workers)), grains);
    if (whole.threads == 1) {
        work->function(run, work->params, 0, work->count);
        return;
    }
    deal_shares(&whole, grains);
    for (size_t i = 1; i < whole.threads; i++) worker_offer(shares[i].helper, take_part, &shares[i]);
    await_workers(&whole, take_part(&shares[0]));
}
