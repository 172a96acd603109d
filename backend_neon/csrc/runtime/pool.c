#include "runtime/pool.h"

static struct {
    pthread_mutex_t lock;
    worker *idle;
    team *teams;
    atomic_uint changes; /* Counts the changes to `teams`, so that a step needs no lock to see none. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The child of a fork has none of the threads, whatever they were doing. */
static void forget_workers(void) {
    pool.idle = NULL;
    pool.teams = NULL;
    pthread_mutex_init(&pool.lock, NULL);
}

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

static bool are_rivals(const team *one, const team *other) {
    if (one == other) return false;
    const core_set shared = cores_in_both(&one->cores, &other->cores);
    return core_count(&shared);
}

/* How many threads a team may have now. Each rival keeps those that it has, and is owed an equal part of the
 * cores if it wants that many. So a large team shrinks at its next step, and then a new one grows. */
static size_t allowance(const team *own) {
    size_t teams = 1, taken = 0;
    for (const team *other = pool.teams; other; other = other->next) teams += are_rivals(own, other);
    for (const team *other = pool.teams; other; other = other->next)
        if (are_rivals(own, other))
            taken += max_size(other->size, min_size(other->wanted, own->core_count / teams));
    return min_size(own->wanted, own->core_count - min_size(taken, own->core_count));
}

/* Takes the first idle worker that is on the team's cores already, or else moves or starts one. */
static worker *hire(const team *own, bool is_slow) {
    worker **link = &pool.idle;
    while (*link && !are_same_cores(&(*link)->cores, &own->cores)) link = &(*link)->next;
    if (!*link) link = &pool.idle;
    worker *hired = *link;
    if (hired)
        *link = hired->next;
    else
        hired = worker_start();
    if (hired && !are_same_cores(&hired->cores, &own->cores)) {
        set_affinity(hired->thread, &own->cores);
        hired->cores = own->cores;
        hired->pace = pace_on_new_cores(is_slow);
    }
    return hired;
}

/* Workers join and leave at the end of the list, and the idle ones are a stack. So from run to run each has
 * the same place, and meets the rows that are in its cache. */
static void resize(team *own, size_t size, bool is_slow) {
    const size_t before = own->size, callers = !is_slow;
    worker **link = &own->workers;
    for (own->size = callers; own->size < size; own->size++, link = &(*link)->next) {
        if (*link) continue;
        if (!(*link = hire(own, is_slow))) break; /* The others do its share. */
        (*link)->next = NULL;
    }
    worker **end = link;
    while (*end) end = &(*end)->next;
    *end = pool.idle;
    pool.idle = *link;
    *link = NULL;
    if (own->size != before) pool.changes++;
}

static void enlist(team *own, const core_set *cores, size_t callers) {
    *own = (team){.cores = *cores, .core_count = core_count(cores), .size = callers, .next = pool.teams};
    pool.teams = own;
}

static void disband(team *own, bool is_slow) {
    resize(own, 0, is_slow);
    team **link = &pool.teams;
    while (*link != own) link = &(*link)->next;
    *link = own->next;
}

/* `narrower`, unless it is empty. */
static core_set narrowed(const core_set *cores, core_set narrower) {
    return core_count(&narrower) ? narrower : *cores;
}

void crew_place(crew *hands, const placement *where) {
    if (hands->is_placed) return;
    hands->is_placed = true;
    core_set cores = hands->callers_cores = own_affinity();
    if (where->has_named) cores = narrowed(&cores, cores_in_both(&cores, &where->named));
    const core_set fast = narrowed(&cores, cores_without(&cores, &where->slow));
    const core_set slow = cores_without(&cores, &fast);

    /* The system itself keeps a busy thread on a fast core, once it is there. */
    hands->has_moved_caller = !are_same_cores(&cores, &hands->callers_cores) || is_running_on(&slow);
    if (hands->has_moved_caller) set_affinity(pthread_self(), &fast);

    pthread_mutex_lock(&pool.lock);
    enlist(&hands->fast, &fast, 1);
    enlist(&hands->slow, &slow, 0);
    hands->seen_changes = pool.changes++;
    pthread_mutex_unlock(&pool.lock);
}

static size_t list_workers(const team *own, size_t limit, worker **found) {
    size_t count = 0;
    for (worker *each = own->workers; each && count < limit; each = each->next) found[count++] = each;
    return count;
}

size_t crew_workers(crew *placed, size_t threads, worker **found) {
    team *fast = &placed->fast, *slow = &placed->slow;
    const size_t on_fast = min_size(threads, fast->core_count);
    const size_t on_slow = min_size(threads - on_fast, slow->core_count);
    const bool wants_more = on_fast > fast->wanted || on_slow > slow->wanted;
    if (wants_more || placed->seen_changes != pool.changes) {
        pthread_mutex_lock(&pool.lock);
        fast->wanted = max_size(fast->wanted, on_fast);
        slow->wanted = max_size(slow->wanted, on_slow);
        pool.changes += wants_more;
        resize(fast, allowance(fast), false);
        resize(slow, allowance(slow), true);
        placed->seen_changes = pool.changes;
        pthread_mutex_unlock(&pool.lock);
    }
    const size_t count = list_workers(fast, on_fast - 1, found);
    return count + list_workers(slow, on_slow, found + count);
}

void crew_close(crew *hands) {
    if (!hands->is_placed) return;
    pthread_mutex_lock(&pool.lock);
    disband(&hands->slow, true);
    disband(&hands->fast, false);
    pool.changes++;
    pthread_mutex_unlock(&pool.lock);

    if (!hands->has_moved_caller) return;
    const core_set now = own_affinity(); /* If `taskset` has changed it during the run, that stands. */
    if (are_same_cores(&now, &hands->fast.cores)) set_affinity(pthread_self(), &hands->callers_cores);
}
