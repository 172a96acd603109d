/* Loaded ahead of the C library, this gives a process eight cores. It only notes each thread's affinity. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

static struct {
    pthread_t thread;
    atomic_uchar cores;
} known[64];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static atomic_uchar *cores_of(pthread_t thread) {
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (known[at].cores && !pthread_equal(known[at].thread, thread)) at++;
    if (!known[at].cores) known[at].thread = thread, known[at].cores = 0xff;
    pthread_mutex_unlock(&lock);
    return &known[at].cores;
}

int sched_getaffinity(pid_t self, size_t size, cpu_set_t *cores) {
    *(unsigned char *)memset(cores, 0, size) = *cores_of(pthread_self());
    return 0;
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cores) {
    *cores_of(thread) = *(const unsigned char *)cores;
    return 0;
}

int sched_setaffinity(pid_t self, size_t size, const cpu_set_t *cores) {
    return pthread_setaffinity_np(pthread_self(), size, cores);
}

int sched_getcpu(void) { return __builtin_ctz(*cores_of(pthread_self())); }
