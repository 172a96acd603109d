/* What the system says of the CPU's cache, and where the kernels are. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include "kernel.h"

size_t lw_level2_bytes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (size > 0) return (size_t)size;
#endif
    return 0;
}

/* This library's table of exported symbols is the registry of kernels, so no list of them is kept. */
void *lw_symbol(const char *name) {
    Dl_info self;
    if (!dladdr((void *)lw_symbol, &self)) return NULL;
    void *library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}
