#include "runtime/pace.h"

#include "runtime/clock.h"

static const float MIN_SPEED = 1.0f / 16, MAX_SPEED = 16.0f;
static const float SLOW_CORE_SPEED = 0.25f; /* A low guess costs less than a high one. */
static const float LEARNING_STEP = 1.1f;
static const float FORGIVING_STEP = 1.001f; /* A worker that is left out gets another try in time. */
/* Small shares make a worker seem slower than it is, which makes its shares smaller still. So a speed that is
 * too low even for a slow core is doubted much sooner. */
static const float DOUBTING_STEP = 1.02f;

enum {
    MIN_STALL_NS = 500 * 1000,
    MAX_CREDIT_NS = 20 * 1000 * 1000,
    MAX_DEBT_NS = 20 * 1000 * 1000,
    REST_PER_DEBT = 32, /* So stalls take about a thirtieth of the time at most. */
};

pace pace_on_new_cores(bool are_slow) {
    return (pace){.speed = are_slow ? SLOW_CORE_SPEED : 1.0f, .credit_ns = MAX_CREDIT_NS};
}

bool pace_is_resting(pace *known) {
    if (known->rests_until_ns && now_ns() >= known->rests_until_ns) known->rests_until_ns = 0;
    return known->rests_until_ns;
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static float ns_per_grain(effort done) { return (float)(done.end_ns - done.start_ns) / (float)done.grains; }

/* Fixed steps up or down settle at the median of the measurements, which odd ones cannot move far. */
static void learn_speed(pace *known, effort workers, effort callers) {
    const bool was_faster = ns_per_grain(workers) * known->speed < ns_per_grain(callers);
    if (was_faster && known->speed < MAX_SPEED) known->speed *= LEARNING_STEP;
    if (!was_faster && known->speed > MIN_SPEED) known->speed /= LEARNING_STEP;
}

/* A worker that shares its core with another process stalls for a time slice, with a chunk in hand. No size
 * of chunk avoids that, so one whose stalls cost more than it saves is rested. */
static void learn_stalls(pace *known, effort workers, effort callers) {
    const int64_t worked = callers.end_ns - callers.start_ns, waited = workers.end_ns - callers.end_ns;
    const bool has_stalled = waited > MIN_STALL_NS && waited > worked;
    known->credit_ns = least(known->credit_ns + (has_stalled ? -waited : worked / 2), MAX_CREDIT_NS);
    if (known->credit_ns < 0) {
        known->rests_until_ns = workers.end_ns + REST_PER_DEBT * least(-known->credit_ns, MAX_DEBT_NS);
        known->credit_ns = 0;
    }
}

void pace_learn(pace *known, effort workers, effort callers) {
    if (workers.grains && callers.grains) {
        learn_speed(known, workers, callers);
        learn_stalls(known, workers, callers);
    } else {
        pace_forgive(known);
    }
}

void pace_forgive(pace *known) {
    const float step = known->speed < SLOW_CORE_SPEED ? DOUBTING_STEP : FORGIVING_STEP;
    known->speed = known->speed < 1 ? known->speed * step : known->speed / step;
}
