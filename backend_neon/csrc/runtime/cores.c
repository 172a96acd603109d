#define _GNU_SOURCE
#include "runtime/cores.h"

#include <sched.h>
#include <unistd.h>
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

enum { WORDS = sizeof(core_set) / sizeof(uint64_t), MAX_CORES = 64 * WORDS };

size_t core_count(const core_set *cores) {
    size_t count = 0;
    for (size_t i = 0; i < WORDS; i++)
        if (cores->words[i]) count += (size_t)__builtin_popcountll(cores->words[i]);
    return count;
}

core_set cores_in_both(const core_set *a, const core_set *b) {
    core_set both;
    for (size_t i = 0; i < WORDS; i++) both.words[i] = a->words[i] & b->words[i];
    return both;
}

core_set cores_without(const core_set *cores, const core_set *left_out) {
    core_set rest;
    for (size_t i = 0; i < WORDS; i++) rest.words[i] = cores->words[i] & ~left_out->words[i];
    return rest;
}

static core_set all_cores(void) {
    core_set all = {0};
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    for (long core = 0; core < count && core < MAX_CORES; core++)
        all.words[core / 64] |= UINT64_C(1) << core % 64;
    return all;
}

#if defined(__linux__)
core_set own_affinity(void) {
    core_set cores;
    return sched_getaffinity(0, sizeof cores, (cpu_set_t *)&cores) ? all_cores() : cores;
}

void set_affinity(pthread_t thread, const core_set *cores) {
    pthread_setaffinity_np(thread, sizeof *cores, (const cpu_set_t *)cores);
}

bool is_running_on(const core_set *cores) {
    const int core = sched_getcpu();
    return core >= 0 && core < MAX_CORES && cores->words[core / 64] >> core % 64 & 1;
}
#else
core_set own_affinity(void) { return all_cores(); }
void set_affinity(UNUSED pthread_t thread, UNUSED const core_set *cores) {}
bool is_running_on(UNUSED const core_set *cores) { return false; }
#endif

int64_t lw_sysctl(UNUSED const char *name) {
    int64_t number = 0; /* A 32-bit answer fills its low half. */
#if defined(__APPLE__)
    size_t size = sizeof number;
    if (sysctlbyname(name, &number, &size, NULL, 0)) return 0;
#endif
    return number;
}
